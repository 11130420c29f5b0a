// The Kubernetes provider's own main embeds generated files that its Go module lacks.
// The provider needs neither the schema nor the Terraform mapping to manage resources.
package main

import (
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version"
)

func main() {
	provider.Serve("kubernetes", version.Version, nil, nil)
}
