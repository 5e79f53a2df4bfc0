"""Trainable pixel classification (Cavalcanti et al. 2015)."""
