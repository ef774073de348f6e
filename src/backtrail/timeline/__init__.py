"""The timeline: thumbnails of the visits in order of time, under a calendar."""
