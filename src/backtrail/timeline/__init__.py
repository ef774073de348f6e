"""The visits in order of time, as pictures under a calendar."""
