# shellcheck shell=bash
# Starts a one-node cluster in the guest. Source tools.sh and expect.sh first.

node_address=10.244.0.1
logs=/var/log/cluster
pki=/etc/kubernetes/pki
export KUBECONFIG=/etc/kubernetes/super-admin.conf

# launch PROGRAM ARGUMENT...
launch() {
  "$@" &>>"$logs/$1.log" &
}

# The pods' bridge is the only link, and there is no default route.
start_network() {
  modprobe --all overlay br_netfilter veth nf_conntrack
  echo 1 >/proc/sys/net/ipv4/ip_forward
  ip link set lo up
  # Without an address of its own, a bridge changes its address as pods come and go.
  ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip address add "$node_address/24" dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/16 dev cni0
  mkdir -p /etc/cni/net.d /etc/names
  cp "${root:?}/scripts/lib/pod/config/pods.conflist" /etc/cni/net.d/
  launch dnsmasq --keep-in-foreground --no-resolv --no-hosts --local=/#/ --hostsdir=/etc/names \
    --listen-address="$node_address" --bind-interfaces --log-facility=-
}

# publish_name NAME ADDRESS: dnsmasq stands in for the cluster's DNS.
publish_name() {
  echo "$2 $1" >"/etc/names/$1"
}

start_containerd() {
  local archive
  launch containerd --config "$root/scripts/lib/pod/config/containerd.toml"
  await "containerd starts" test -S /run/containerd/containerd.sock
  for archive in "$root"/images/*.tar; do
    ctr --namespace k8s.io images import "$archive" >>"$logs/ctr.log"
  done
}

api_server_is_ready() {
  curl --fail --silent --output /dev/null --cacert "$pki/ca.crt" "https://$node_address:6443/readyz"
}

start_api_server() {
  local phase
  # Without a version, kubeadm would look up the latest.
  sed "s/KUBERNETES_VERSION/$(kubeadm version --output short | grep -oE '^v[0-9.]+')/" \
    "$root/scripts/lib/pod/config/kubeadm.yaml" >/etc/kubeadm.yaml
  for phase in certs kubeconfig; do
    kubeadm init phase "$phase" all --config /etc/kubeadm.yaml &>>"$logs/kubeadm.log" || die "kubeadm made no $phase"
  done
  launch etcd --data-dir /var/lib/etcd --unsafe-no-fsync
  launch kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$node_address" \
    --service-cluster-ip-range 10.96.0.0/16 --authorization-mode Node,RBAC --client-ca-file "$pki/ca.crt" \
    --tls-cert-file "$pki/apiserver.crt" --tls-private-key-file "$pki/apiserver.key" \
    --kubelet-client-certificate "$pki/apiserver-kubelet-client.crt" \
    --kubelet-client-key "$pki/apiserver-kubelet-client.key" --kubelet-preferred-address-types InternalIP \
    --service-account-key-file "$pki/sa.pub" --service-account-signing-key-file "$pki/sa.key" \
    --service-account-issuer https://kubernetes.default.svc
  await "the API server starts" api_server_is_ready
  # The kubelet asks for this before it hands out a container's log.
  kubectl create clusterrolebinding kubelet-client --clusterrole system:kubelet-api-admin \
    --user kube-apiserver-kubelet-client >/dev/null
}

start_cluster() {
  mkdir -p "$logs"
  start_network
  start_containerd
  start_api_server
  # Under emulation, kubectl takes seconds to start, so the checks poll through this.
  launch kubectl proxy
  launch kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --root-ca-file "$pki/ca.crt" --node-monitor-grace-period 10m \
    --controllers deployment,replicaset,endpointslice,garbagecollector,nodelifecycle,serviceaccount,root-ca-cert-publisher
  launch kube-scheduler --kubeconfig /etc/kubernetes/scheduler.conf --leader-elect=false --secure-port 0
  launch kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr 10.244.0.0/24
  launch kubelet --kubeconfig /etc/kubernetes/kubelet.conf --node-ip "$node_address" \
    --config "$root/scripts/lib/pod/config/kubelet.yaml"
}

print_cluster_logs() {
  kubectl --request-timeout 60s get pods,events --all-namespaces --output wide || true
  tail --lines 60 "$logs"/*.log /var/log/pods/*/*/*.log || true
}
