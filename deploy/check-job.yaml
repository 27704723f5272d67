# Checks the node that is put in place of NODE_TO_CHECK.
# docs/reference/fleet.md has the loop over all nodes.
# Set the image, and the GPUs a node (twice).
apiVersion: batch/v1
kind: Job
metadata:
  generateName: xla-dev-check-
spec:
  backoffLimit: 0
  # A node that has lost a GPU never takes its pod. Its Job then fails, and `fleet --hosts` names it.
  activeDeadlineSeconds: 1800
  template:
    metadata:
      labels:
        app: xla-dev-check
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Otherwise that pod would check a sound node a second time.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchFields:
                  - key: metadata.name
                    operator: In
                    values: ["NODE_TO_CHECK"]
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: check
          image: xla-dev:0.2.0
          args: [check, --level=3, --strict, --expect-devices=8, --node-name=$(NODE_NAME), --out=-]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            limits:
              nvidia.com/gpu: 8
          # Only a privileged container can read /dev/kmsg. Where that is forbidden, remove this and
          # the volume, add --state=/dev/null, and waive kernel_log in a limits file.
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: record, mountPath: /var/lib/xla-dev}
      volumes:
        - name: record
          hostPath: {path: /var/lib/xla-dev, type: DirectoryOrCreate}
