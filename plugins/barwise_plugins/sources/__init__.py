"""Where prices come from."""

import barwise as bw
from barwise_plugins.sources.file import FileSource
from barwise_plugins.sources.sample import SampleSource
from barwise_plugins.sources.yahoo import YahooSource


@bw.hookimpl
def barwise_data_sources() -> dict[str, type[bw.DataSource]]:
    return {"file": FileSource, "sample": SampleSource, "yahoo": YahooSource}
