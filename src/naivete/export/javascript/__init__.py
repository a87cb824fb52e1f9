"""One ES module: the model as data, and the code in this folder's .js files that scores it."""
