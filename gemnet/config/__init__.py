"""Settings: their schema, the presets, and the arms."""
