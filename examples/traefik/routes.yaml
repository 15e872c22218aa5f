# Traefik's dynamic configuration, for version 3.3 or later.

http:
  routers:
    maps:
      rule: PathPrefix(`/`)
      priority: 1
      middlewares: [tilegate-headers, tilegate]
      service: map-server

    # Only the body of a POST can change a price, so no other is buffered.
    maps-post:
      rule: Method(`POST`)
      priority: 2
      middlewares: [tilegate-headers, tilegate-with-body]
      service: map-server

    # tilegate answers preflights and requests for its published prices itself.
    tilegate-direct:
      rule: >-
        Path(`/.well-known/tilegate`) || (Method(`OPTIONS`) && HeaderRegexp(`Origin`, `.`) &&
        HeaderRegexp(`Access-Control-Request-Method`, `.`))
      priority: 3
      middlewares: [tilegate-direct]
      service: tilegate

  middlewares:
    # Through a trusted load balancer, a client could send these to name a cheaper request.
    tilegate-headers:
      headers:
        customRequestHeaders: {X-Forwarded-Method: "", X-Forwarded-Uri: "", X-Forwarded-Host: ""}

    tilegate:
      forwardAuth:
        address: "http://127.0.0.1:8089/"
        trustForwardHeader: true   # Keeps the client's address behind a load balancer.

    tilegate-with-body:
      forwardAuth:
        address: "http://127.0.0.1:8089/"
        trustForwardHeader: true
        forwardBody: true
        maxBodySize: 1048576

    tilegate-direct:
      addPrefix: {prefix: /direct}

  services:
    map-server:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:8000"}]
    tilegate:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:8089"}]
