package endpoint

// Provider names the network that reaches other hosts: a libfabric provider, or the hardware under tcp. It may be empty.
func (e *Endpoint) Provider() string {
	if network, ok := e.network.(interface{ Provider() string }); ok {
		return network.Provider()
	}
	return ""
}
