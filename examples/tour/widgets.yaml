apiVersion: example.com/v1
kind: Widget
metadata:
  name: blue
spec:
  color: blue
  size: 2
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: red
spec:
  color: red
  size: 5
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: plain
spec:
  size: 1
