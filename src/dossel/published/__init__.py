"""The two papers' features, classifiers, experiments and pages."""
