current-context: c
contexts: [{name: c, context: {cluster: k, user: u, namespace: s}}]
clusters:
- name: k
  cluster: {server: "https://a", certificate-authority-data: eA==, proxy-url: p, extensions: [{name: client.authentication.k8s.io/exec, extension: {}}]}
users:
- name: u
  user: {token: t, as: a, client-key-data: eA==, exec: {command: ./p, args: [a], env: [{name: A, value: b}], provideClusterInfo: true}}
