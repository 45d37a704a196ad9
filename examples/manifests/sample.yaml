apiVersion: example.com/v1
kind: Widget
metadata:
  name: sample
spec:
  size: 1
