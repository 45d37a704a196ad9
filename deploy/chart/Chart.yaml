apiVersion: v2
name: crdsync
description: Keeps CustomResourceDefinitions in line with git, and holds the changes that would harm live objects
type: application
version: 0.2.0
appVersion: 0.2.0
# Where the guard's matchConditions are on by default.
kubeVersion: ">=1.28.0-0"
keywords: [crd, gitops, admission-webhook]
annotations:
  licenses: Apache-2.0
