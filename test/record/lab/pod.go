package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// errMissingKey means that a pod needs a key that its Secret or ConfigMap lacks.
var errMissingKey = errors.New("no such key")

// A source is a Secret or ConfigMap that a pod refers to.
type source struct {
	secret   bool
	name     string
	optional *bool
}

// containerOf gathers what the kubelet would give a pod's vmcp container. If
// the kubelet would wait for something, the error is NotFound or errMissingKey.
func (l *Lab) containerOf(ctx context.Context, pod *corev1.Pod) (*container, error) {
	spec := findVMCP(pod)
	c := &container{args: spec.Args, files: map[string][]byte{}}
	if err := l.addServiceAccount(ctx, pod, c); err != nil {
		return nil, err
	}
	for _, volume := range pod.Spec.Volumes {
		files, err := l.volumeFiles(ctx, pod.Namespace, volume)
		if err != nil {
			return nil, err
		}
		for _, mount := range spec.VolumeMounts {
			if mount.Name == volume.Name {
				c.mount(mount, files)
			}
		}
	}
	for _, from := range spec.EnvFrom {
		data, err := l.envFromData(ctx, pod.Namespace, from)
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			c.env = append(c.env, from.Prefix+name+"="+string(value))
		}
	}
	for _, variable := range spec.Env {
		value, err := l.envValue(ctx, pod, variable)
		if err != nil {
			return nil, err
		}
		c.env = append(c.env, variable.Name+"="+value)
	}
	return c, nil
}

func (c *container) mount(mount corev1.VolumeMount, files map[string][]byte) {
	if mount.SubPath != "" {
		c.files[mount.MountPath] = files[mount.SubPath]
		return
	}
	for name, content := range files {
		c.files[path.Join(mount.MountPath, name)] = content
	}
}

func (l *Lab) addServiceAccount(ctx context.Context, pod *corev1.Pod, c *container) error {
	api, err := url.Parse(l.Cluster.Config.Host)
	if err != nil {
		return err
	}
	c.env = append(c.env, "KUBERNETES_SERVICE_HOST="+api.Hostname(), "KUBERNETES_SERVICE_PORT="+api.Port())
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}}
	request := &authenticationv1.TokenRequest{}
	if err := l.Cluster.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	if automount := pod.Spec.AutomountServiceAccountToken; automount != nil && !*automount {
		return nil
	}
	c.mount(corev1.VolumeMount{MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}, map[string][]byte{
		"token": []byte(request.Status.Token), "ca.crt": l.Cluster.Config.CAData, "namespace": []byte(pod.Namespace),
	})
	return nil
}

// volumeFiles returns the content of a Secret or ConfigMap volume. Any other is empty.
func (l *Lab) volumeFiles(ctx context.Context, namespace string, volume corev1.Volume) (map[string][]byte, error) {
	var from source
	var items []corev1.KeyToPath
	switch {
	case volume.Secret != nil:
		from, items = source{true, volume.Secret.SecretName, volume.Secret.Optional}, volume.Secret.Items
	case volume.ConfigMap != nil:
		from, items = source{false, volume.ConfigMap.Name, volume.ConfigMap.Optional}, volume.ConfigMap.Items
	default:
		return nil, nil
	}
	if len(items) == 0 {
		return l.readSource(ctx, namespace, from)
	}
	files := map[string][]byte{}
	for _, item := range items {
		content, err := l.readKey(ctx, namespace, from, item.Key)
		if err != nil {
			return nil, err
		}
		files[item.Path] = []byte(content)
	}
	return files, nil
}

func (l *Lab) envFromData(ctx context.Context, namespace string, from corev1.EnvFromSource) (map[string][]byte, error) {
	if ref := from.SecretRef; ref != nil {
		return l.readSource(ctx, namespace, source{true, ref.Name, ref.Optional})
	}
	return l.readSource(ctx, namespace, source{false, from.ConfigMapRef.Name, from.ConfigMapRef.Optional})
}

func (l *Lab) envValue(ctx context.Context, pod *corev1.Pod, variable corev1.EnvVar) (string, error) {
	from := variable.ValueFrom
	switch {
	case from == nil:
		return variable.Value, nil
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		return l.readKey(ctx, pod.Namespace, source{true, ref.Name, ref.Optional}, ref.Key)
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		return l.readKey(ctx, pod.Namespace, source{false, ref.Name, ref.Optional}, ref.Key)
	case from.FieldRef != nil:
		return map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace}[from.FieldRef.FieldPath], nil
	}
	return "", nil
}

func (s source) isOptional() bool { return s.optional != nil && *s.optional }

func (l *Lab) readKey(ctx context.Context, namespace string, from source, key string) (string, error) {
	data, err := l.readSource(ctx, namespace, from)
	if err != nil {
		return "", err
	}
	value, found := data[key]
	if !found && !from.isOptional() {
		return "", fmt.Errorf("%s in %s: %w", key, from.name, errMissingKey)
	}
	return string(value), nil
}

func (l *Lab) readSource(ctx context.Context, namespace string, from source) (map[string][]byte, error) {
	var secret corev1.Secret
	var configMap corev1.ConfigMap
	var object client.Object = &configMap
	if from.secret {
		object = &secret
	}
	err := l.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: from.name}, object)
	if from.isOptional() {
		err = client.IgnoreNotFound(err)
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return data, err
}
