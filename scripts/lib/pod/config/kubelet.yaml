apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
clusterDNS: [10.244.0.1]
clusterDomain: cluster.local
# An image that is collected could not be pulled again.
imageGCHighThresholdPercent: 100
