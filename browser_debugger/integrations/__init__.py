"""Other people's frameworks. Each module loads only once its library is in use."""
