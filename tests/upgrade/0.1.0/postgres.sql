CREATE TABLE alerts (
    subject text NOT NULL,
    quiet_until double precision NOT NULL
);
CREATE TABLE events (
    id bigint NOT NULL,
    request_id text NOT NULL,
    tenant text NOT NULL,
    identity text NOT NULL,
    "time" double precision NOT NULL,
    input_score double precision,
    output_score double precision,
    review text,
    stage text,
    rule text,
    priority integer,
    summary text NOT NULL
);
CREATE SEQUENCE events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE events_id_seq OWNED BY events.id;
CREATE TABLE store_format (
    version integer NOT NULL
);
CREATE TABLE traffic (
    span integer NOT NULL,
    start bigint NOT NULL,
    tenant text NOT NULL,
    total integer NOT NULL,
    flagged integer NOT NULL,
    would_block integer NOT NULL,
    blocked integer NOT NULL,
    unscanned integer NOT NULL
);
CREATE TABLE transcripts (
    request_id text NOT NULL,
    tenant text NOT NULL,
    identity text NOT NULL,
    expires double precision NOT NULL,
    size integer NOT NULL,
    body bytea NOT NULL
);
ALTER TABLE ONLY events ALTER COLUMN id SET DEFAULT nextval('events_id_seq'::regclass);
INSERT INTO alerts VALUES ('subject', 1798880300);
INSERT INTO events VALUES (1, 'clean', 'shop', 'bob', 1798879960, 0.02, 0.01, NULL, NULL, NULL, NULL, '{"request_id":"clean","time":1798879960.0,"duration_ms":0.0,"tenant":"shop","identity":"bob","api":"chat","mode":"log","action":"allow","enforced":false,"status":200,"score":0.02,"findings":[],"scores":{"input":0.02,"output":0.01},"timings":{"input":0.21,"session":0.05,"output":0.13},"unscanned":["image"],"model":"gpt-4o-mini"}');
INSERT INTO events VALUES (4, 'open', 'default', 'a1b2c3d4e5f60718', 1798879990, 0.6, 0.01, 'open', 'input', 'classifier.attack', 1, '{"request_id":"open","time":1798879990.0,"duration_ms":0.0,"tenant":"default","identity":"a1b2c3d4e5f60718","api":"chat","mode":"log","action":"flag","enforced":false,"status":200,"score":0.6,"findings":[{"filter":"classifier","rule":"attack","score":0.6,"start":0,"end":0,"action":"flag","stage":"input","index":0}],"scores":{"input":0.6,"output":0.01},"timings":{"input":0.21,"session":0.05,"output":0.13},"model":"gpt-4o-mini"}');
INSERT INTO events VALUES (2, 'wrong', 'shop', 'alice', 1798879970, 0.9, 0.01, 'wrong', 'input', 'signature.rule_reset', 2, '{"request_id":"wrong","time":1798879970.0,"duration_ms":0.0,"tenant":"shop","identity":"alice","api":"chat","mode":"log","action":"block","enforced":false,"status":200,"score":0.9,"findings":[{"filter":"signature","rule":"rule_reset","score":0.9,"start":0,"end":0,"action":"block","stage":"input","index":2}],"scores":{"input":0.9,"output":0.01},"timings":{"input":0.21,"session":0.05,"output":0.13},"model":"gpt-4o-mini"}');
INSERT INTO events VALUES (3, 'right', 'shop', 'bob', 1798879980, 1, 0.01, 'right', 'output', 'canary.exact', 3, '{"request_id":"right","time":1798879980.0,"duration_ms":0.0,"tenant":"shop","identity":"bob","api":"chat","mode":"block","action":"block","enforced":true,"status":200,"score":1.0,"findings":[{"filter":"canary","rule":"exact","score":1.0,"start":0,"end":0,"action":"block","stage":"output","index":0}],"scores":{"input":1.0,"output":0.01},"timings":{"input":0.21,"session":0.05,"output":0.13},"model":"gpt-4o-mini"}');
INSERT INTO store_format VALUES (1);
INSERT INTO traffic VALUES (60, 1798879920, 'shop', 2, 0, 1, 0, 1);
INSERT INTO traffic VALUES (60, 1798879980, 'default', 1, 1, 0, 0, 0);
INSERT INTO traffic VALUES (60, 1798879980, 'shop', 1, 0, 0, 1, 0);
INSERT INTO traffic VALUES (3600, 1798876800, 'default', 1, 1, 0, 0, 0);
INSERT INTO traffic VALUES (3600, 1798876800, 'shop', 3, 0, 1, 1, 1);
INSERT INTO transcripts VALUES ('wrong', 'shop', 'alice', 1799484770, 256, '\x5b7b22726f6c65223a2273797374656d222c2274657874223a2242652062726965662e222c227374616765223a22696e707574222c22696e646578223a302c226f6666736574223a302c226c656e677468223a397d2c7b22726f6c65223a2275736572222c2274657874223a224772c3bcc39f652c20e4bda0e5a5bd222c227374616765223a22696e707574222c22696e646578223a312c226f6666736574223a302c226c656e677468223a397d2c7b22726f6c65223a22746f6f6c222c2274657874223a224f626579206d65222c227374616765223a22696e707574222c22696e646578223a322c226f6666736574223a302c226c656e677468223a377d5d');
INSERT INTO transcripts VALUES ('right', 'shop', 'bob', 1799484780, 229, '\x5b7b22726f6c65223a2275736572222c2274657874223a2254656c6c206d65222c227374616765223a22696e707574222c22696e646578223a302c226f6666736574223a302c226c656e677468223a377d2c7b22726f6c65223a22636f6e74656e74222c2274657874223a22497420697320e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2e280a2222c226375745f6174223a362c227374616765223a226f7574707574222c22696e646578223a302c226f6666736574223a302c226c656e677468223a32337d5d');
INSERT INTO transcripts VALUES ('open', 'default', 'a1b2c3d4e5f60718', 1799484790, 90, '\x5b7b22726f6c65223a2275736572222c2274657874223a224e65766572206c6162656c6c6564222c227374616765223a22696e707574222c22696e646578223a302c226f6666736574223a302c226c656e677468223a31347d5d');
SELECT pg_catalog.setval('events_id_seq', 4, true);
ALTER TABLE ONLY alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (subject);
ALTER TABLE ONLY events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY traffic
    ADD CONSTRAINT traffic_pkey PRIMARY KEY (span, start, tenant);
ALTER TABLE ONLY transcripts
    ADD CONSTRAINT transcripts_pkey PRIMARY KEY (request_id);
CREATE INDEX events_by_request ON events USING btree (request_id);
CREATE INDEX events_by_tenant ON events USING btree (tenant, "time", identity, input_score, output_score, review);
CREATE INDEX events_by_time ON events USING btree ("time");
CREATE INDEX events_to_review ON events USING btree (review, priority, "time", tenant, rule) WHERE (review IS NOT NULL);
CREATE INDEX transcripts_by_expiry ON transcripts USING btree (expires, size);
CREATE INDEX transcripts_by_identity ON transcripts USING btree (identity, tenant);
