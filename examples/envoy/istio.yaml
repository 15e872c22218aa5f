# Has Istio's ingress gateway ask tilegate-rls about each request for maps.example.com.
#
# It expects a Service `tilegate-rls` in the namespace `tilegate`, whose port 8081 is named `grpc`,
# before pods that run `tilegate-rls --listen 0.0.0.0:8081 --store redis://...`.
#
# Istio records Envoy's `ratelimit.error` only if the gateway's pods have this annotation:
#
#   proxy.istio.io/config: '{"proxyStatsMatcher": {"inclusionRegexps": [".*ratelimit.*"]}}'

apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: tilegate
  namespace: istio-system
spec:
  workloadSelector:
    labels: {istio: ingressgateway}
  configPatches:
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: {name: envoy.filters.http.router}
      patch:
        operation: INSERT_BEFORE
        value:
          name: envoy.filters.http.ratelimit
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
            domain: tilegate          # Envoy requires one; tilegate does not read it.
            timeout: 11s              # Above the policy's max_wait. The default is 0.02s.
            failure_mode_deny: false  # Serves, uncharged, while tilegate-rls is down.
            disable_x_envoy_ratelimited_header: true
            rate_limit_service:
              transport_api_version: V3
              grpc_service:
                envoy_grpc:
                  cluster_name: outbound|8081||tilegate-rls.tilegate.svc.cluster.local
                  authority: tilegate-rls.tilegate.svc.cluster.local

    - applyTo: VIRTUAL_HOST
      match:
        context: GATEWAY
        routeConfiguration:
          # A name that matches nothing limits nothing, and each port has a virtual host of its
          # own. `istioctl proxy-config routes POD -o yaml` lists them.
          vhost: {name: "maps.example.com:443"}
      patch:
        operation: MERGE
        value:
          # tilegate reads all three descriptors as one request. They are apart because Envoy
          # drops a whole descriptor when one of its actions has no value.
          rate_limits:
            - actions:
                - request_headers: {header_name: ":method", descriptor_key: method}
                - request_headers: {header_name: ":path", descriptor_key: path}
                # Without skip_if_absent, a request that has no key would not be described.
                - request_headers: {header_name: x-api-key, descriptor_key: api_key, skip_if_absent: true}
                - request_headers: {header_name: ":authority", descriptor_key: host, skip_if_absent: true}
                - request_headers: {header_name: origin, descriptor_key: origin, skip_if_absent: true}
                - request_headers: {header_name: referer, descriptor_key: referer, skip_if_absent: true}
                - request_headers: {header_name: user-agent, descriptor_key: user-agent, skip_if_absent: true}
                - request_headers: {header_name: authorization, descriptor_key: authorization, skip_if_absent: true}
                - request_headers: {header_name: traceparent, descriptor_key: traceparent, skip_if_absent: true}
                - request_headers: {header_name: content-length, descriptor_key: content-length, skip_if_absent: true}
                - request_headers: {header_name: x-forwarded-for, descriptor_key: x-forwarded-for, skip_if_absent: true}
                - request_headers:
                    header_name: access-control-request-method
                    descriptor_key: access-control-request-method
                    skip_if_absent: true
                - request_headers:
                    header_name: access-control-request-headers
                    descriptor_key: access-control-request-headers
                    skip_if_absent: true
            - actions:
                - remote_address: {}
            # Only for a route with `metadata: {filter_metadata: {tilegate: {domain: NAME}}}`.
            - actions:
                - metadata:
                    descriptor_key: domain
                    source: ROUTE_ENTRY
                    metadata_key: {key: tilegate, path: [{key: domain}]}

    # Envoy sends each of tilegate's answers as 429. These give the others their own status.
    - applyTo: NETWORK_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter: {name: envoy.filters.network.http_connection_manager}
      patch:
        operation: MERGE
        value:
          name: envoy.filters.network.http_connection_manager
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            local_reply_config:
              mappers:
              - status_code: 200
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 200}}}}}
              - status_code: 204
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 204}}}}}
              - status_code: 400
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 400}}}}}
              - status_code: 401
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 401}}}}}
              - status_code: 403
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 403}}}}}
              - status_code: 404
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 404}}}}}
              - status_code: 413
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 413}}}}}
              - status_code: 414
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 414}}}}}
              - status_code: 422
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 422}}}}}
              - status_code: 503
                filter: {metadata_filter: {match_if_key_not_found: false, matcher: {
                  filter: envoy.filters.http.ratelimit, path: [{key: status}], value: {double_match: {exact: 503}}}}}
