# bpfprof on every node, pushing to a store. Set the store's URL and protocol, and make the token
# that /metrics and the home page ask for:
#   kubectl create secret generic bpfprof --from-literal=token="$(openssl rand -hex 32)"
# For a store that wants credentials, add them to that secret, and add an argument such as
# --push-basic-file=/secret/store.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bpfprof
spec:
  selector:
    matchLabels: { app: bpfprof }
  template:
    metadata:
      labels: { app: bpfprof }
    spec:
      hostPID: true # or it sees only its own pod
      automountServiceAccountToken: false
      tolerations: [{ operator: Exists }]
      containers:
        - name: bpfprof
          image: YOUR-REGISTRY/bpfprof:0.1.0
          args:
            - serve
            - --listen=:6060
            - --token-file=/secret/token
            - --dir=/history
            - --retain=2h
            - --push=http://pyroscope.monitoring:4040
            - --push-format=pyroscope
            - --push-label=host=$(NODE_NAME) # or it would be the pod's name
          env:
            - name: NODE_NAME
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          ports: [{ name: http, containerPort: 6060 }]
          # Runtimes' default seccomp and AppArmor profiles keep it from BPF and other containers.
          securityContext: { privileged: true, readOnlyRootFilesystem: true }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 20m, memory: 96Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: secret, mountPath: /secret, readOnly: true }
            - { name: history, mountPath: /history }
      volumes:
        - name: secret
          secret: { secretName: bpfprof }
        - name: history
          hostPath: { path: /var/lib/bpfprof, type: DirectoryOrCreate }
