package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// minDuration leaves time to hand over between a renewal and the old certificate's expiry.
	minDuration = 30 * time.Second
	// maxSettle is how long every API server gets to learn a new caBundle. It also
	// covers one whose clock is behind ours, to which a new certificate is not valid yet.
	maxSettle = 30 * time.Second
	// firstSettle replaces it at start, when there is no older certificate to serve meanwhile.
	firstSettle = 2 * time.Second
	// retireAfterSettles is how long an old CA stays trusted for the sake of other replicas.
	retireAfterSettles = 10
	requestTimeout     = 10 * time.Second
)

// Options says where a self-managed CA lives, and what it signs.
type Options struct {
	// Secret holds the CA. All replicas share it.
	Secret types.NamespacedName
	// WebhookConfiguration names the ValidatingWebhookConfiguration whose caBundle is kept.
	WebhookConfiguration string
	// DNSNames are the names by which the API server calls the webhook.
	DNSNames []string
	// CADuration and Duration are the lives of the CA and of a serving certificate.
	CADuration, Duration time.Duration
}

func (o Options) validate() error {
	switch {
	case o.Secret.Namespace == "" || o.Secret.Name == "":
		return errors.New("the CA's Secret needs a namespace and a name")
	case o.WebhookConfiguration == "":
		return errors.New("a self-managed CA needs the name of the webhook configuration that should trust it")
	case len(o.DNSNames) == 0:
		return errors.New("a self-managed certificate needs a DNS name")
	case o.Duration < minDuration:
		return fmt.Errorf("a certificate must last at least %s, not %s", minDuration, o.Duration)
	case o.CADuration < 2*o.Duration:
		return fmt.Errorf("the CA must last at least twice as long as a certificate (%s), not %s", o.Duration, o.CADuration)
	}
	return nil
}

// SelfManaged returns a Provider that keeps its own CA and writes it to caBundle.
//
// No request is dropped when the CA changes, because the change has three steps:
// the new CA joins the old in caBundle; once that has settled, each replica serves
// a certificate from the new CA; and well after that, the old CA is removed.
func SelfManaged(config *rest.Config, options Options) (Provider, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	admission, err := admissionclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &selfManaged{
		options:   options,
		issuer:    newIssuer(config, options),
		secrets:   core.Secrets(options.Secret.Namespace),
		admission: admission,
		settle:    min(maxSettle, options.Duration/10),
	}, nil
}

// issued is a serving certificate with the CA that signed it.
type issued struct {
	cert *tls.Certificate
	ca   *x509.Certificate
	at   time.Time
}

type selfManaged struct {
	options   Options
	issuer    Provider
	secrets   coreclient.SecretInterface
	admission admissionclient.AdmissionregistrationV1Interface
	settle    time.Duration

	serving atomic.Pointer[issued]

	// The rest belongs to the goroutine that runs reconcileLoop.
	newest *issued
	bundle []byte
	// steadySince is when caBundle last changed.
	steadySince time.Time
}

func (*selfManaged) NeedLeaderElection() bool { return false }

func (s *selfManaged) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := s.serving.Load(); serving != nil {
		return serving.cert, nil
	}
	return nil, errNoCertificate
}

func (s *selfManaged) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(log.IntoContext(ctx, log.FromContext(ctx).WithName("certs")))
	changed := make(chan struct{}, 1)
	wake := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(s.admission.RESTClient(), "validatingwebhookconfigurations", "",
			fields.OneTermEqualSelector("metadata.name", s.options.WebhookConfiguration)),
		ObjectType: &admissionv1.ValidatingWebhookConfiguration{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: wake, UpdateFunc: func(_, config any) { wake(config) }},
	})
	group.Go(func() error { return s.issuer.Start(ctx) })
	group.Go(func() error {
		informer.RunWithContext(ctx)
		return nil
	})
	group.Go(func() error {
		if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			s.reconcileLoop(ctx, store, changed)
		}
		return nil
	})
	return group.Wait()
}

// reconcileLoop reconciles each second, and at once when someone changes the webhook configuration.
func (s *selfManaged) reconcileLoop(ctx context.Context, store cache.Store, changed <-chan struct{}) {
	tick := time.Tick(time.Second)
	for {
		var config *admissionv1.ValidatingWebhookConfiguration
		if stored := store.List(); len(stored) > 0 {
			config, _ = stored[0].(*admissionv1.ValidatingWebhookConfiguration)
		}
		// A conflict is another replica writing the same bundle first.
		if err := s.reconcile(ctx, config); err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not bring the serving certificate up to date; trying again")
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-changed:
		}
	}
}

// reconcile moves the newest certificate towards being served. config is nil if none is stored.
func (s *selfManaged) reconcile(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	// Failing to take up a new certificate must not stop the last one from being trusted.
	return errors.Join(s.fetchIssued(ctx), s.promote(ctx, config))
}

// fetchIssued takes up the issuer's certificate, if it is a new one.
func (s *selfManaged) fetchIssued(ctx context.Context) error {
	// An issuer's only error is that it has not issued yet, and it logs why.
	cert, _ := s.issuer.GetCertificate(nil)
	if cert == nil || (s.newest != nil && cert == s.newest.cert) {
		return nil
	}
	ca, err := s.signerOf(ctx, cert.Leaf)
	if err == nil {
		s.newest = &issued{cert, ca, time.Now()}
	}
	return err
}

// promote publishes the newest certificate's CA, and serves the certificate once both have settled.
func (s *selfManaged) promote(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) error {
	if s.newest == nil {
		return nil
	}
	if config != nil {
		if err := s.publish(ctx, config); err != nil {
			return err
		}
	}
	serving := s.serving.Load()
	wait := s.settle
	if serving == nil {
		wait = firstSettle
	}
	if serving != s.newest && min(time.Since(s.newest.at), time.Since(s.steadySince)) >= wait {
		s.serving.Store(s.newest)
		log.FromContext(ctx).Info("Serving a new certificate", "expires", s.newest.cert.Leaf.NotAfter)
	}
	return nil
}

// signerOf returns leaf's CA. It reads the Secret only when the CA is a new one.
func (s *selfManaged) signerOf(ctx context.Context, leaf *x509.Certificate) (*x509.Certificate, error) {
	if s.newest != nil && leaf.CheckSignatureFrom(s.newest.ca) == nil {
		return s.newest.ca, nil
	}
	secret, err := s.secrets.Get(ctx, s.options.Secret.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the CA: %w", err)
	}
	cas, err := certutil.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if err == nil {
		err = leaf.CheckSignatureFrom(cas[0])
	}
	if err != nil {
		return nil, fmt.Errorf("the CA in Secret %s did not sign the newest certificate: %w", s.options.Secret, err)
	}
	return cas[0], nil
}

// publish makes config trust our CAs, and others until caBundle has long been steady.
func (s *selfManaged) publish(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) error {
	cas := []*x509.Certificate{s.newest.ca}
	if serving := s.serving.Load(); serving != nil {
		cas = append(cas, serving.ca)
	}
	if !hasBundle(config, s.bundle) {
		s.steadySince = time.Now()
	}
	if time.Since(s.steadySince) < retireAfterSettles*s.settle {
		cas = append(cas, trustedCAs(config)...)
	}
	bundle, err := encodeBundle(cas)
	if err != nil {
		return err
	}
	if !bytes.Equal(bundle, s.bundle) {
		s.bundle = bundle
		s.steadySince = time.Now()
	}
	if hasBundle(config, bundle) {
		return nil
	}
	return writeBundle(ctx, s.admission.ValidatingWebhookConfigurations(), config, bundle)
}
