# Envoy on port 10000, in front of a map server on 8000, asking tilegate-rls on 8081.
#
#   tilegate-rls --policy policy.yaml &
#   envoy --config-path envoy.yaml

static_resources:
  listeners:
  - name: maps
    address: {socket_address: {address: 127.0.0.1, port_value: 10000}}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: maps
          # Or a client would choose its own address, with X-Forwarded-For.
          use_remote_address: true

          route_config:
            virtual_hosts:
            - name: maps
              domains: ["*"]
              routes:
                - match: {prefix: /}
                  route: {cluster: map_server}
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

          http_filters:
            - name: envoy.filters.http.ratelimit
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
                domain: tilegate          # Envoy requires one; tilegate does not read it.
                timeout: 11s              # Above the policy's max_wait. The default is 0.02s.
                failure_mode_deny: false  # Serves, uncharged, while tilegate-rls is down.
                disable_x_envoy_ratelimited_header: true
                rate_limit_service:
                  transport_api_version: V3
                  grpc_service:
                    envoy_grpc: {cluster_name: tilegate}
            - name: envoy.filters.http.router
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

          # Envoy sends each of tilegate's answers as 429. These give the others their own status.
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

  clusters:
    - name: tilegate
      connect_timeout: 1s
      # Each request that waits holds a call open. Calls beyond these limits fail, and both are
      # 1,024 by default.
      circuit_breakers:
        thresholds: [{max_requests: 1000000, max_pending_requests: 1000000}]
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      health_checks:
        - {grpc_health_check: {}, timeout: 1s, interval: 2s, unhealthy_threshold: 2, healthy_threshold: 1}
      load_assignment:
        cluster_name: tilegate
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8081}}}
    - name: map_server
      connect_timeout: 1s
      load_assignment:
        cluster_name: map_server
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}
