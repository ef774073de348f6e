"""The one fetcher: gets pages that the user asked for, outside their browser."""
