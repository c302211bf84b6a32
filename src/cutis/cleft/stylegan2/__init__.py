"""The normaliser of Hayajneh et al. (2023). The only part of the appraisal that needs PyTorch."""
