# The console's API. The program takes its routes from this file, and serves it as JSON.
openapi: 3.0.3
info:
  title: tilegate console
  version: "1"
  description: >-
    Edits a tilegate policy, and reports usage and refusals. An entry is the policy file's own entry
    as JSON. Every GET needs the role viewer or admin, and every other method the role admin.
servers: [{url: /api/v1}]
security: [{operator: []}]

x-parts:
  - &text {type: string}
  - &text_or_null {type: string, nullable: true}
  - &whole {type: integer}
  - &flag {type: boolean}
  - &texts {type: array, items: *text}
  - &name {name: name, in: path, required: true, schema: *text}
  - &domain {name: domain, in: path, required: true, schema: *text}
  - &key_name {name: key, in: path, required: true, description: The key's name., schema: *text}
  - &version {name: version, in: path, required: true, schema: *whole}
  - &offset {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
  - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
  - &search
    {name: search, in: query, description: "Part of a name, description, username or id.", schema: *text}
  - &details
    {name: details, in: query, description: Adds `x-console` to each entry., schema: *flag}
  - &dry_run
    {name: dry_run, in: query, description: Checks the change and reports its impact., schema: *flag}
  - &period
    {name: period, in: query, description: "A month, like 2026-11.", schema: *text}
  - &consumer {name: consumer, in: query, description: Only this consumer., schema: *text}
  - &by
    name: by
    in: query
    description: Any of day, domain, key, layer and outcome, with commas between them.
    schema: {type: string, default: day}
  - &if_match
    {name: If-Match, in: header, description: The ETag that you read. A key has its consumer's., schema: *text}
  - &if_none_match
    {name: If-None-Match, in: header, description: "`*` refuses to replace an entry.", schema: *text}
  - &problem {$ref: "#/components/responses/Problem"}
  - &entry {$ref: "#/components/schemas/Entry"}
  - &report {$ref: "#/components/schemas/Report"}
  - &etag {ETag: {schema: *text}}
  - &paging
    total: *whole
    next_offset: {type: integer, nullable: true, description: Null on the last page.}
  - &list
    parameters: [*search, *details, *offset, *limit]
    responses:
      "200":
        description: A page of entries. Channels are in order of precedence, and the others by name.
        content:
          application/json:
            schema:
              type: object
              required: [items, total, next_offset]
              properties: {items: {type: array, items: *entry}, <<: *paging}
      default: *problem
  - &get
    parameters: [*details]
    responses:
      "200": {description: The entry., headers: *etag, content: {application/json: {schema: *entry}}}
      default: *problem
  - &saved
    description: The change was saved or, with `dry_run`, would be.
    headers: *etag
    content: {application/json: {schema: {$ref: "#/components/schemas/Saved"}}}
  - &put
    parameters: [*dry_run, *if_match, *if_none_match]
    requestBody: {required: true, content: {application/json: {schema: *entry}}}
    responses: {"200": *saved, "201": *saved, default: *problem}
  - &change
    parameters: [*dry_run, *if_match]
    responses: {"200": *saved, default: *problem}
  - &key_body
    content: {application/json: {schema: {$ref: "#/components/schemas/KeySettings"}}}
  - &new_key
    parameters: [*if_match]
    responses:
      "201":
        description: The key's entry, and in `key` the key itself, which is never shown again.
        headers: *etag
        content:
          application/json:
            schema:
              type: object
              required: [name, sha256, key, x-console]
              properties: {name: *text, sha256: *text, key: *text, x-console: *report}
      default: *problem
  - &history
    "200":
      description: A row for each combination of the columns in `by`.
      content:
        application/json:
          schema:
            type: object
            required: [items]
            properties:
              items:
                type: array
                items:
                  type: object
                  required: [requests, units]
                  properties: {requests: *whole, units: *whole}
                  additionalProperties: *text
    default: *problem

paths:
  /session:
    get:
      operationId: get_session
      summary: Who you are, and the state of the policy.
      responses:
        "200":
          description: The session.
          content:
            application/json:
              schema:
                type: object
                required: [name, role, file, policy_version, policy_error, timezone, domains, sample_tile_price]
                properties:
                  name: *text
                  role: {type: string, enum: [admin, viewer]}
                  file: {type: string, description: The file that the console writes.}
                  policy_version: *text
                  policy_error: {<<: *text_or_null, description: Why the files on disk do not load.}
                  timezone: *text
                  domains: *texts
                  sample_tile_price: {$ref: "#/components/schemas/Price"}
        default: *problem
  /tiers:
    get: {operationId: list_tiers, summary: Lists tiers., <<: *list}
  /tiers/{name}:
    parameters: [*name]
    get: {operationId: get_tier, summary: Reads a tier., <<: *get}
    put: {operationId: put_tier, summary: Creates or replaces a tier., <<: *put}
    delete: {operationId: delete_tier, summary: Deletes a tier that nothing uses., <<: *change}
  /consumers:
    get: {operationId: list_consumers, summary: Lists consumers., <<: *list}
  /consumers/{name}:
    parameters: [*name]
    get: {operationId: get_consumer, summary: Reads a consumer., <<: *get}
    put: {operationId: put_consumer, summary: Creates or replaces a consumer., <<: *put}
    delete: {operationId: delete_consumer, summary: Deletes a consumer that is in no group., <<: *change}
  /consumers/{name}/keys:
    parameters: [*name]
    post: {operationId: create_key, summary: Makes an API key., requestBody: *key_body, <<: *new_key}
  /consumers/{name}/keys/{key}:
    parameters: [*name, *key_name]
    put: {operationId: put_key, summary: Replaces a key's settings., requestBody: *key_body, <<: *change}
    delete: {operationId: delete_key, summary: Revokes a key., <<: *change}
  /consumers/{name}/keys/{key}/rotate:
    parameters: [*name, *key_name]
    post:
      operationId: rotate_key
      summary: Makes a new key with the name and the settings of this one.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                old_key_expires:
                  type: string
                  description: A date or time until which the old key works. Without it, it stops at once.
      <<: *new_key
  /consumers/{name}/adjustments:
    parameters: [*name]
    post:
      operationId: create_adjustment
      summary: Credits, debits or resets counters, as `tilegate adjust` does.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [action, reason]
              additionalProperties: false
              properties:
                action: {type: string, enum: [credit, debit, reset]}
                units: *whole
                domain: *text
                rule: *text
                period: *text
                reason: *text
      responses:
        "201":
          description: The record that was written to the audit trail.
          content:
            application/json:
              schema:
                type: object
                required: [record, notices]
                properties: {record: {type: object}, notices: *texts}
        default: *problem
  /consumers/{name}/refusals:
    parameters: [*name]
    get:
      operationId: list_refusals
      summary: Sums up a day's refusals.
      parameters:
        - {name: date, in: query, description: A day in the policy's zone. The default is today., schema: *text}
        - *offset
        - *limit
      responses:
        "200":
          description: Runs of refusals that have one cause.
          content:
            application/json:
              schema:
                type: object
                required: [items, total, next_offset, date, count, unreadable_lines]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [first, last, count, outcome, enforced, only_counted, cause]
                      properties:
                        first: *text
                        last: *text
                        count: *whole
                        outcome: *text
                        enforced: *flag
                        only_counted: *flag
                        domain: *text
                        key: *text
                        rule: *text
                        scope: *text
                        cause: *text
                  date: *text
                  count: *whole
                  unreadable_lines: *whole
                  <<: *paging
        default: *problem
  /consumers/{name}/refusals/{time}:
    parameters:
      - *name
      - {name: time, in: path, required: true, schema: {type: string, format: date-time}}
    get:
      operationId: replay_refusal
      summary: Decides the refusal nearest to this time again, and explains it.
      responses:
        "200":
          description: The audit record, and what the replay found.
          content:
            application/json:
              schema:
                type: object
                required: [record, explanation, tier, limits, agrees, not_replayed_because]
                properties:
                  record: {type: object}
                  explanation: *texts
                  tier: *text
                  limits: *texts
                  agrees: {type: boolean, nullable: true}
                  not_replayed_because: *text
        default: *problem
  /groups:
    get: {operationId: list_groups, summary: Lists groups., <<: *list}
  /groups/{name}:
    parameters: [*name]
    get: {operationId: get_group, summary: Reads a group., <<: *get}
    put: {operationId: put_group, summary: Creates or replaces a group., <<: *put}
    delete: {operationId: delete_group, summary: Deletes a group., <<: *change}
  /domains:
    get: {operationId: list_domains, summary: Lists the entries under `domains`., <<: *list}
  /domains/{domain}/channels:
    parameters: [*domain]
    get: {operationId: list_channels, summary: Lists a domain's channels., <<: *list}
  /domains/{domain}/channels/{name}:
    parameters: [*domain, *name]
    get: {operationId: get_channel, summary: Reads a channel., <<: *get}
    put: {operationId: put_channel, summary: Creates or replaces a channel., <<: *put}
    delete: {operationId: delete_channel, summary: Deletes a channel., <<: *change}
  /usage:
    get:
      operationId: list_usage
      summary: Live counters or, with `period`, a month's bills. The highest pace comes first.
      parameters: [*period, *consumer, *offset, *limit]
      responses:
        "200":
          description: A row for each consumer and domain.
          content:
            application/json:
              schema:
                type: object
                required: [items, total, next_offset]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Usage"}}
                  <<: *paging
        default: *problem
  /usage.csv:
    get:
      operationId: download_usage
      summary: The same as `tilegate usage --csv`.
      parameters: [*period, *consumer]
      responses:
        "200": {description: All rows., content: {text/csv: {schema: *text}}}
        default: *problem
  /usage/history:
    get:
      operationId: get_history
      summary: A billing period's usage, added up over all consumers or for one. Needs `history=on`.
      parameters: [*by, *period, *consumer]
      responses: *history
  /versions:
    get:
      operationId: list_versions
      summary: Lists the kept versions of the edited file, newest first.
      parameters: [*offset, *limit]
      responses:
        "200":
          description: The ETag is that of the file as it is now.
          headers: *etag
          content:
            application/json:
              schema:
                type: object
                required: [items, total, next_offset]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Version"}}
                  <<: *paging
        default: *problem
  /versions/{version}:
    parameters: [*version]
    get:
      operationId: get_version
      summary: Reads a version's record, with what it changed.
      responses:
        "200":
          description: The record.
          content: {application/json: {schema: {$ref: "#/components/schemas/Version"}}}
        default: *problem
  /versions/{version}/restore:
    parameters: [*version]
    post: {operationId: restore_version, summary: Saves this version's text as a new version., <<: *change}
  /openapi.json:
    get:
      operationId: get_openapi
      summary: This description.
      responses:
        "200": {description: OpenAPI 3.0., content: {application/json: {schema: {type: object}}}}
        default: *problem
  /account:
    get:
      operationId: get_account
      summary: The caller's own prices and balances. Only on `--customer-listen`.
      security: [{customer: []}]
      responses:
        "200":
          description: What a server publishes at its `prices_path`, and the policy's time zone.
          content:
            application/json:
              schema:
                type: object
                required: [consumer, tier, domains, timezone]
                properties: {consumer: *text, tier: *text_or_null, domains: {type: object}, timezone: *text}
        default: *problem
  /account/history:
    get:
      operationId: get_account_history
      summary: The caller's own usage. Only on `--customer-listen`.
      security: [{customer: []}]
      parameters: [*by, *period]
      responses: *history

components:
  securitySchemes:
    operator: {type: http, scheme: bearer, description: A token whose digest is in the token file.}
    customer: {type: http, scheme: bearer, description: A consumer's API key.}
  responses:
    Problem:
      description: >-
        400 for a malformed request. 401 without a valid token. 403 for a viewer's change, or another
        site's page. 404 for an unknown name. 409 for an entry that is read-only or in use, or for
        files that are being edited by hand. 412 for a stale ETag. 413 for a body over 2 MiB. 422 for
        an invalid change. 429 after many wrong tokens. 503 if the store cannot be read. 507 if the
        file cannot be written.
      content:
        application/problem+json:
          schema:
            type: object
            required: [title, status, detail]
            properties:
              title: *text
              status: *whole
              detail: *text
              diagnostics: {$ref: "#/components/schemas/Diagnostics"}
  schemas:
    Entry:
      type: object
      description: >-
        Any keys that the policy file allows. A secret, such as a `password`, is shown as `(hidden)`,
        and keeps its value if you send that back. `x-console` is ignored in a request.
      properties: {name: *text, x-console: {$ref: "#/components/schemas/Details"}}
    KeySettings:
      type: object
      description: The keys of an item of a consumer's `keys`, such as `origins` and `expires`.
      properties: {name: *text}
    Details:
      type: object
      required: [etag, read_only, file, line]
      additionalProperties: false
      properties:
        etag: *text
        read_only: *flag
        file: *text
        line: *whole
        tier: {<<: *text_or_null, description: The tier whose rules are in force.}
        rules: {type: array, items: {type: object}, description: The rules in force. None is no limit.}
        sample_tile_price: {$ref: "#/components/schemas/Price"}
        source: {type: string, enum: [none, rate_limiting, quota_tier, group, default_tier]}
        source_group: *text_or_null
        groups: *texts
        active: *flag
        expired: *flag
        use_counts: {type: object, additionalProperties: *whole, description: A tier's users by kind.}
        used_by:
          type: array
          description: The first 20 of each kind.
          items: {type: object, properties: {kind: *text, name: *text, domain: *text}}
    Price:
      type: object
      description: What one tile costs, as an example.
      required: [domain, zoom, quota, bucket]
      properties: {domain: *text, zoom: *whole, quota: *whole, bucket: *whole}
    Saved:
      type: object
      description: What was saved, if it still exists, and a report.
      required: [x-console]
      properties: {x-console: *report}
    Report:
      type: object
      required: [version, notices, diagnostics]
      additionalProperties: false
      properties:
        version: {type: integer, nullable: true, description: Null if nothing was written.}
        notices: {<<: *texts, description: "Sentences to show, as about a failed --after-save."}
        diagnostics: {$ref: "#/components/schemas/Diagnostics"}
        changes: {$ref: "#/components/schemas/Changes"}
        impact:
          type: object
          description: Only with `dry_run`, like `changes`. Each list has the first 100.
          required: [consumers, unlimited, anonymous, exhausted, store_error]
          properties:
            consumers: {type: object, properties: {total: *whole, items: *texts}}
            unlimited:
              type: object
              description: Consumers who would lose all their limits.
              properties: {total: *whole, items: *texts}
            anonymous: *flag
            exhausted:
              type: object
              description: Affected consumers with a quota that would be used up at once.
              properties: {total: *whole, items: {type: array, items: {$ref: "#/components/schemas/Usage"}}}
            store_error: *text_or_null
    Diagnostics:
      type: array
      items:
        type: object
        required: [severity, cause, remedy, place, pointer]
        properties:
          severity: {type: string, enum: [error, warning]}
          cause: *text
          remedy: *text
          place: {type: string, description: The file and the line that it would be on.}
          pointer: {<<: *text_or_null, description: A JSON pointer into the entry.}
    Changes:
      type: object
      required: [total, items]
      properties:
        total: *whole
        items:
          type: array
          description: The first 100 entries and settings that differ, as YAML.
          items:
            type: object
            required: [section, name, before, after]
            properties: {section: *text, name: *text, before: *text_or_null, after: *text_or_null}
    Version:
      type: object
      required: [version, time, by, summary, sha256]
      additionalProperties: false
      properties:
        version: *whole
        time: *text
        by: {<<: *text_or_null, description: Null if the console did not write it.}
        summary: *text
        sha256: *text
        changes: {$ref: "#/components/schemas/Changes"}
        is_current: *flag
        file_etag: {type: string, description: For the `If-Match` of a restore.}
    Usage:
      type: object
      description: A row of `tilegate usage --json`.
      required: [consumer, domain, period, metered, quotas, buckets]
      properties:
        consumer: *text
        domain: *text
        period: *text
        metered: *whole
        quotas: {type: array, items: {type: object}}
        buckets: {type: array, items: {type: object}}
        keys: {type: array, items: {type: object}}
