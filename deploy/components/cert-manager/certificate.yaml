# A CA of its own keeps the bundle valid while the replicas take up a renewed certificate.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: crdsync-guard-root
  namespace: crdsync-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: crdsync-guard-ca
  namespace: crdsync-system
spec:
  isCA: true
  commonName: crdsync-guard-ca
  duration: 87600h
  secretName: crdsync-guard-ca
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: crdsync-guard-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: crdsync-guard
  namespace: crdsync-system
spec:
  ca:
    secretName: crdsync-guard-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: crdsync-guard
  namespace: crdsync-system
spec:
  dnsNames: [crdsync-guard.crdsync-system.svc]
  secretName: crdsync-guard-tls
  issuerRef:
    name: crdsync-guard
