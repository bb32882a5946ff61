FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /source
RUN make -C /source package CMAKE_ARGS=-DCAIRN_TESTS=OFF

FROM debian:12-slim
COPY --from=build /source/build/cairn_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/cairn_*.deb \
    && rm -rf /tmp/cairn_*.deb /var/lib/apt/lists/* \
    && sed -i 's/^# Only this machine.*/# Every address of the container./; s/^bind .*/bind * -::*/' /etc/cairn/cairn.conf
USER cairn
VOLUME /var/lib/cairn
EXPOSE 6379
ENTRYPOINT ["cairn-server", "/etc/cairn/cairn.conf"]
