"""The main job, its safety checks, its provenance and the demo."""
