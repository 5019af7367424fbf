"""The experiments of Puig et al., "Can Machine Learning Break Wi-Fi Privacy?" (arXiv:2606.25788)."""
