"""The bar-by-bar simulator. It knows NumPy only: no YAML, pluggy, pandas or printing."""
