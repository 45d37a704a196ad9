apiVersion: v1
kind: List
items:
- &crd
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: a.b}
  spec: {versions: [{name: v1, served: true, schema: {openAPIV3Schema: {description: a, properties: {a: {}}}}}]}
- <<: *crd
  spec:
    conversion: {strategy: Webhook, webhook: {clientConfig: {caBundle: Cg==}}}
    versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {properties: {b: {}}}}}]
