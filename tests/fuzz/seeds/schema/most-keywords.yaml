spec:
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
      a: {type: string, nullable: true}, i: {type: integer}, e: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true},
      l: {type: array, items: {type: object, properties: {k: {type: string}}}}, m: {type: object, additionalProperties: {type: number}}}}}}
status: {storedVersions: [v1]}
---
spec:
  conversion: {strategy: None}
  versions:
  - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, required: [a], properties: {
      a: {type: string, pattern: "^a+$", maxLength: 2, format: date-time, enum: [a], default: a},
      i: {x-kubernetes-int-or-string: true, anyOf: [{minimum: 1, exclusiveMinimum: true}, {not: {multipleOf: 2}}]},
      l: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {type: object}},
      m: {type: object, maxProperties: 1, x-kubernetes-validations: [{rule: self}], additionalProperties: {oneOf: [{maximum: 1.5}]}}}}}}
---
{apiVersion: g/v2, metadata: {name: o}, a: "2026-01-31T10:00:00Z", i: 4, l: [{k: a}, {k: a}], m: {p: 2.5, q: null}, e: {kind: K, metadata: {z: 1}}}
