"""The verbs. Each returns `Rows`; `Database` offers them with pandas frames."""
