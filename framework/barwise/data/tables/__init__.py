"""From text files, workbooks, Parquet files and frames to sheets of cells."""
