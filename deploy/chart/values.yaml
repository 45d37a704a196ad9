# docs/helm.md in crdsync's repository explains these values. With the defaults, the chart refuses to install.

image:
  # Required, as in registry.example.com/crdsync.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  # As in sha256:0123... It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # The names of Secrets in the release's namespace.
  pullSecrets: []

# The agent applies the CRDs of a source. It is installed when `repo` or `chart` is set, unless you add `enabled: false`.
agent:
  # A git repository, its branch, tag or commit, and a folder in it.
  repo: ""
  ref: ""
  path: ""
  # In place of git: a packaged chart whose CRDs to apply, and its version or a range.
  chart: ""
  chartVersion: ""
  # The set that owns what the agent applies. Empty means the release's name.
  name: ""
  # The time between polls of the source, as in 30s. Empty means the program's default.
  interval: ""
  # Globs of files to leave out.
  exclude: []
  # Held findings to let through, as in widgets.example.com:.spec.color.
  accept: []
  # Delete what has left the source. This also grants the permissions to do so.
  prune: false
  # The API groups of your CRDs. Without them the agent can't see your objects, and holds every risky change.
  apiGroups: []
  # More rules for the agent's ClusterRole, for other kinds in the source.
  extraRules: []
  # An existing Secret with git credentials, and which of its keys hold what.
  git:
    secretName: ""
    username: ""
    tokenKey: ""
    caKey: ""
    sshKey: ""
    knownHostsKey: ""
  replicas: 1
  resources:
    requests:
      cpu: 10m
      memory: 64Mi
    # Leaves room for kustomize and Helm, which run in the same container.
    limits:
      memory: 512Mi
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# The guard is an admission webhook that denies harmful changes of CRDs, whoever sends them. A cluster has one at most.
guard:
  enabled: false
  # Deny nothing, and send warnings instead. An outage of the guard then blocks nothing either.
  warnOnly: false
  # The API groups whose objects the guard may read. "*" includes Secrets, which the guard never lists.
  # The guard denies risky changes of CRDs in any group that is not named.
  apiGroups: ["*"]
  certManager:
    # Take the certificate from cert-manager. Otherwise the guard makes and renews its own.
    enabled: false
  replicas: 2
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
    limits:
      memory: 512Mi
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# These two need the CRDs of the Prometheus operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  labels: {}
  # Empty means the scrape interval of your Prometheus.
  interval: ""
alerts:
  enabled: false
  labels: {}
