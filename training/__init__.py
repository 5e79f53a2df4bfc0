"""Train the networks that Dossel ships. Users never install this, nor PyTorch."""
