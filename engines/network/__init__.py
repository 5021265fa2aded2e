"""The network in PyTorch: the VaRLAE and its heads."""
