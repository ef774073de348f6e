"""The stages that read a visit, render it, and keep the index in step with the catalog."""
