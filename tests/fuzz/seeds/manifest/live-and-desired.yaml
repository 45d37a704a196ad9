apiVersion: apps/v1
kind: Deployment
metadata:
  name: a
  labels: {crdsync.io/set: default, old: x}
  managedFields:
  - {manager: crdsync, operation: Apply, fieldsV1: {"f:spec": {"f:list": {'k:{"name":"a"}': {".": {}, "f:v": {}}}, "f:set": {"v:1": {}}}}}
  - {manager: kubectl-client-side-apply, operation: Update, fieldsV1: {"f:spec": {"f:limits": {"f:cpu": {}}}}}
spec: {list: [{name: a, v: 1}, {name: b}], set: [1, 2], limits: {cpu: 500m}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, labels: {old-: ""}}
spec: {list: [{name: a, v: 2}], set: [1], limits: {cpu: 0.5}}
