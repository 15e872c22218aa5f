# nginx with tilegate, in front of a map server at http://maps:8080. From the project's root:
#
#   docker build --file examples/docker/Dockerfile --tag tilegate .
#   docker run --network NETWORK --publish 8080:8080 --volume tilegate:/var/lib/tilegate tilegate

FROM debian:12-slim AS build
COPY . /tilegate
RUN apt-get update && apt-get install -y --no-install-recommends nginx-dev
RUN /tilegate/cmake/package -DTILEGATE_NGINX=ON

FROM debian:12-slim
COPY --from=build /tilegate/build-package/tilegate_*.deb /tilegate/build-package/libnginx-mod-*.deb /packages/
RUN apt-get update && apt-get install -y --no-install-recommends /packages/*.deb && rm -r /var/lib/apt/lists/*
RUN rm /etc/nginx/sites-enabled/default && mkdir -p /etc/tilegate /var/lib/tilegate && tilegate init /etc/tilegate/policy.yaml
RUN ln -sf /dev/stdout /var/log/nginx/access.log && ln -sf /dev/stderr /var/log/nginx/error.log
COPY examples/docker/site.conf /etc/nginx/conf.d/tilegate.conf

VOLUME /var/lib/tilegate
EXPOSE 8080
# nginx then finishes the requests that it has.
STOPSIGNAL SIGQUIT
CMD ["nginx", "-g", "daemon off;"]
