"""Export a classifier of a table with text and gaps, and run it in onnxruntime."""

import numpy as np
import onnxruntime
import pandas as pd
from sklearn.datasets import load_wine

from sklearn_coevo import CoevoRBFClassifier
from sklearn_coevo.onnx import onnx_inputs, to_onnx

wine = load_wine(as_frame=True)
X, y = wine.data[["alcohol", "flavanoids", "proline"]].copy(), wine.target_names[wine.target]
X["colour"] = pd.cut(wine.data["color_intensity"], 3, labels=["pale", "ruby", "deep"])
X.loc[::10, "alcohol"] = np.nan
model = CoevoRBFClassifier(random_state=0).fit(X, y)

# Given rows, to_onnx also checks the graph on them. onnx.save(proto, path) writes it to a file.
proto = to_onnx(model, X)
session = onnxruntime.InferenceSession(proto.SerializeToString())
for tensor in session.get_inputs():
    print(f"input {tensor.name}: {tensor.type}")

labels, probabilities = session.run(None, onnx_inputs(proto, X))
print("same labels:", (labels == model.predict(X)).all())
print(f"largest difference in probability: {abs(probabilities - model.predict_proba(X)).max():.0e}")
