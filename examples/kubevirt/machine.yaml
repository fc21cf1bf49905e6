# Runs a container disk from `ibrik image --format oci` on Kubernetes. See docs/deployment.md.
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: app
spec:
  runStrategy: Always
  template:
    metadata:
      labels:
        app: app
    spec:
      terminationGracePeriodSeconds: 0
      domain:
        cpu:
          cores: 1
        memory:
          guest: 256Mi
        firmware:
          bootloader:
            efi:
              secureBoot: false # The loader is not signed.
        devices:
          autoattachGraphicsDevice: false
          rng: {}
          disks:
            - name: image
              disk:
                bus: virtio
          interfaces:
            - name: default
              model: virtio
              masquerade: {}
      networks:
        - name: default
          pod: {}
      volumes:
        - name: image
          containerDisk:
            image: registry.example.com/app:1
---
apiVersion: v1
kind: Service
metadata:
  name: app
spec:
  selector:
    app: app
  ports:
    - port: 80
      targetPort: 8080
