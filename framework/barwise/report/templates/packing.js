// Reads what packing.py wrote.

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

async function unpack({ packed, count, decimals, delta }) {
  const inflate = new DecompressionStream("deflate");
  const stream = new Response(bytesOf(packed)).body.pipeThrough(inflate);
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const values = new Float64Array(count);
  for (let i = 0, whole = 0; i < count; i++) {
    let code = 0;
    for (let at = planes.length - count + i; at >= 0; at -= count) code = code * 256 + planes[at];
    const number = code === 0 ? NaN : code % 2 ? (code - 1) / 2 : -code / 2;
    whole = delta ? whole + number : number;
    values[i] = whole / 10 ** decimals;
  }
  return values;
}

// A copy of an object, with every packed array in it unpacked.
async function unpackAll(part) {
  if (typeof part !== "object" || Array.isArray(part)) return part;
  if ("packed" in part) return unpack(part);
  const entries = Object.entries(part).map(async ([key, value]) => [key, await unpackAll(value)]);
  return Object.fromEntries(await Promise.all(entries));
}

// An array as plotly.py wrote it into a figure.
function plotlyArray(values) {
  const types = {
    i1: Int8Array, i2: Int16Array, i4: Int32Array, u1: Uint8Array, u2: Uint16Array,
    u4: Uint32Array, f4: Float32Array, f8: Float64Array,
  };
  return values.bdata ? [...new types[values.dtype](bytesOf(values.bdata).buffer)] : values;
}

function jsonIn(id) {
  return JSON.parse(document.getElementById(id).textContent);
}
