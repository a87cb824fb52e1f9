"""NaiveBayes and scikit-learn's five classes."""
