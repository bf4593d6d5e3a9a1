apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs: {app.kubernetes.io/name: sluicegate}
    includeSelectors: true

resources: [deployment.yaml, service.yaml, disruption-budget.yaml]

images:
  - {name: sluicegate, newName: registry.example.com/sluicegate, newTag: latest}

configMapGenerator:
  - name: sluicegate-policy
    files: [policies.yaml]
    # With one name, a change reaches the running pods and restarts none.
    options: {disableNameSuffixHash: true}
