# A channel for every request of requests.jsonl.
domains:
  - name: maps
    cost:
      max_features: 100000
      layers:
        dem: {native_resolution: 1000, extent: [-180, -90, 180, 90]}
        "*": {}
    channels:
      - {name: mapserver, url_path: /mapserv, protocol: ows}
      - {name: mapserver.api, url_path: "/mapserv/demo/ogcapi/**", protocol: ogcapi}
      - {name: mapcache.wmts, url_path: /mapcache/wmts, protocol: ows}
      - {name: mapcache.capabilities, url_path: /mapcache/wmts/1.0.0/WMTSCapabilities.xml, kind: metadata}
      - {name: mapcache.tileset, url_path: "/mapcache/tms/1.0.0/{tileset}", kind: metadata}
      - {name: mapcache.gmaps, url_path: "/mapcache/gmaps/{layers}@{grid}/{z}/{x}/{y}.png"}
      - {name: mapcache.tms.geodetic, url_path: "/mapcache/tms/1.0.0/{layers}@WGS84/{z}/{x}/{y}.png", grid: geodetic}
      - {name: mapcache.tms, url_path: "/mapcache/tms/1.0.0/{layers}@{grid}/{z}/{x}/{y}.png"}
      - {name: mapcache.ve, url_path: "/mapcache/ve?LAYER={layers}@{grid}&tile={quadkey}"}
      - {name: mapcache.rest.geodetic, url_path: "/mapcache/wmts/1.0.0/{layers}/{style}/WGS84/{z}/{y}/{x}.png", grid: geodetic}
      - {name: mapcache.rest, url_path: "/mapcache/wmts/1.0.0/{layers}/{style}/{grid}/{z}/{y}/{x}.png"}
      - {name: gwc.wmts, url_path: /gwc/service/wmts, protocol: ows}
      - {name: gwc.info, url_path: "/gwc/service/wmts/rest/{layers}/{grid}/{z}/{y}/{x}/{j}/{i}", kind: feature_info}
      - {name: gwc.rest, url_path: "/gwc/service/wmts/rest/{layers}/{style}/{grid}/{z}/{y}/{x}"}
      - {name: gwc.tms, url_path: "/gwc/service/tms/1.0.0/{layers}@{grid}@png/{z}/{x}/{y}.png"}
      - {name: wmts, url_path: /wmts, protocol: ows}
      - {name: wmts.rest, url_path: "/wmts/1.0.0/{layers}/{style}/{time}/3857/{z}/{y}/{x}.jpeg"}
      - {name: arcgis, url_path: "/arcgis/**", protocol: arcgis}
      - {name: arcgis.cache, url_path: "/cache/Layers/_alllayers/L{z}/R{y:hex}/C{x:hex}.jpg"}
      - {name: api, url_path: "/ogcapi/**", protocol: ogcapi}
      - {name: api.collections, url_path: "/collections/**", protocol: ogcapi}
      - {name: api.tiles, url_path: "/tiles/WorldCRS84Quad/**", protocol: ogcapi}
      - {name: bing, url_path: "/tiles/a{quadkey}.jpeg"}
      - {name: quadkey, url_path: "/tiles/{quadkey}.png"}
      - {name: xyz, url_path: "/tiles/{z}/{x}/{y}.png"}
      - {name: xyz.vector, url_path: "/tiles/{layers}/{z}/{x}/{y}.mvt"}
      - {name: tileserver.data, url_path: "/data/{source}/{z}/{x}/{y}.pbf"}
      - {name: tileserver.styles, url_path: "/styles/{style}/512/{z}/{x}/{y}{scale}.webp"}
      - {name: tileserver.fonts, url_path: "/fonts/**"}
      - {name: light, url_path: "/light/{z}/{x}/{y}{scale}.png"}
      - {name: vt, url_path: "/vt?x={x}&y={y}&z={z}"}
      - {name: osrm, url_path: "/tile/v1/{profile}/tile({x},{y},{z}).mvt"}
      - {name: news, url_path: "/news/**"}
      - {name: martin, url_path: "/{layers}/{z}/{x}/{y}"}
