"""The model folder, its card, and prediction. The bundled models are in `weights/`."""
