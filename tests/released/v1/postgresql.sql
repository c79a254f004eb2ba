SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.conversations (
    number bigint NOT NULL,
    id text NOT NULL,
    tenant text NOT NULL,
    agent text NOT NULL,
    user_id text,
    context text NOT NULL,
    status text NOT NULL,
    head integer NOT NULL,
    owner text,
    epoch integer NOT NULL,
    expires_at double precision NOT NULL,
    wake_at double precision,
    crashes integer NOT NULL,
    cancel boolean NOT NULL,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL
);
CREATE SEQUENCE public.conversations_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.conversations_number_seq OWNED BY public.conversations.number;
CREATE TABLE public.effects (
    id text NOT NULL,
    conversation_id text NOT NULL,
    tenant text NOT NULL,
    user_id text,
    tool text NOT NULL,
    arguments text NOT NULL,
    state text NOT NULL,
    created_at double precision NOT NULL,
    resolved_at double precision,
    resolved_by text
);
CREATE TABLE public.entries (
    conversation bigint NOT NULL,
    at double precision NOT NULL,
    seq integer NOT NULL,
    kind text NOT NULL,
    facts text NOT NULL,
    body text,
    tool text,
    code text,
    steps integer
);
CREATE TABLE public.keys (
    id text NOT NULL,
    tenant text NOT NULL,
    hash text NOT NULL,
    created_at double precision NOT NULL
);
CREATE TABLE public.receipts (
    id text NOT NULL,
    request text NOT NULL,
    conversation_id text,
    seq integer NOT NULL,
    created_at double precision NOT NULL
);
CREATE TABLE public.snapshots (
    id text NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.starts (
    tenant text NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE public.tenants (
    id text NOT NULL,
    profile text NOT NULL
);
CREATE TABLE public.usage (
    tenant text NOT NULL,
    day text NOT NULL,
    shard integer NOT NULL,
    runs bigint NOT NULL,
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL
);
ALTER TABLE ONLY public.conversations ALTER COLUMN number SET DEFAULT nextval('public.conversations_number_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.conversations VALUES (10, 'conv_3207e3ccb53f4224245d', 'acme', 'support', 'waits_for_staff', '{}', 'awaiting_approval', 6, NULL, 1, 1798277391.668166, 4951877392.666058, 0, false, 1798277392.648753, 1798277392.6676476);
INSERT INTO public.conversations VALUES (1, 'conv_68380c3c9be1d4f8fe33', 'acme', 'support', 'done', '{"rate":0.25}', 'completed', 9, NULL, 1, 1798277391.267105, NULL, 0, false, 1798277392.1844819, 1798277392.2658012);
INSERT INTO public.conversations VALUES (11, 'conv_d6a61f75bb20555acc4d', 'acme', 'support', 'approved', '{}', 'completed', 9, NULL, 2, 1798277391.713431, NULL, 0, false, 1798277392.676511, 1798277392.7131124);
INSERT INTO public.conversations VALUES (2, 'conv_3dc1a8d81093c4d36cef', 'acme', 'support', 'ceiling', '{}', 'failed', 16, NULL, 1, 1798277391.362544, NULL, 0, false, 1798277392.2829924, 1798277392.362111);
INSERT INTO public.conversations VALUES (3, 'conv_1eea809f8410f8d236bb', 'acme', 'support', 'rejected', '{}', 'failed', 3, NULL, 1, 1798277391.379875, NULL, 0, false, 1798277392.3712852, 1798277392.3794746);
INSERT INTO public.conversations VALUES (12, 'conv_25d3f3dfd7059709fc67', 'acme', 'support', 'cancelled', '{}', 'cancelled', 6, NULL, 2, 1798277391.763196, NULL, 0, true, 1798277392.7206697, 1798277392.7627866);
INSERT INTO public.conversations VALUES (4, 'conv_c3a4fc6746817fe50afb', 'acme', 'support', 'repaired', '{}', 'completed', 15, NULL, 2, 1798277391.448113, NULL, 0, false, 1798277392.3879967, 1798277392.447755);
INSERT INTO public.conversations VALUES (5, 'conv_6e750de17eb06f98b2b3', 'acme', 'support', 'imported', '{}', 'completed', 8, NULL, 1, 1798277391.463604, NULL, 0, false, 1798277392.4546616, 1798277392.4633174);
INSERT INTO public.conversations VALUES (6, 'conv_2e2bf00976f4e6359fc6', 'acme', 'support', 'trimmed', '{}', 'completed', 15, NULL, 3, 1798277391.529641, NULL, 0, false, 1798277392.4719925, 1798277392.5292084);
INSERT INTO public.conversations VALUES (7, 'conv_0942fe22117199dd1d78', 'acme', 'support', 'overflowed', '{}', 'failed', 7, NULL, 2, 1798277391.562404, NULL, 0, false, 1798277392.5361345, 1798277392.561973);
INSERT INTO public.conversations VALUES (13, 'conv_b3cc74b36150ed97583a', 'acme', 'support', 'unknown', '{}', 'completed', 7, NULL, 1, 1798277391.801245, NULL, 0, false, 1798277392.7736607, 1798277392.800598);
INSERT INTO public.conversations VALUES (14, 'conv_e13b835e71e26fa5d367', 'globex', 'support', NULL, '{}', 'running', 4, '50da5b65b696', 1, 1798277409.152228, NULL, 0, false, 1798277394.1299593, 1798277394.151634);
INSERT INTO public.conversations VALUES (8, 'conv_06e930ad78e3f3391607', 'acme', 'routed', 'routed', '{}', 'completed', 10, NULL, 1, 1798277391.609541, NULL, 0, false, 1798277392.5699027, 1798277392.6090407);
INSERT INTO public.conversations VALUES (9, 'conv_595610e743c2561596f5', 'acme', 'support', 'waits_for_user', '{}', 'awaiting_approval', 4, NULL, 1, 1798277391.638515, 4951877392.63486, 0, false, 1798277392.6189313, 1798277392.637131);
INSERT INTO public.effects VALUES ('9a07a98519bd1b9003f68412db892943', 'conv_b3cc74b36150ed97583a', 'acme', 'unknown', 'refund', '{"order_id":"lost","amount":"10.5","reason":"none"}', 'unknown', 1798277392.7905104, NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.1846054, 0, 'run_started', '{"run":"run_4ab385e5c70013d838b4","context":{"rate":0.25}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.1846054, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.2071338, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"1b10c5acf3959330c295","finish":"tool_calls","usage":[100,10,4],"seconds":0.007}', '{"role":"assistant","tool_calls":[{"id":"id0000021","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}},{"id":"id0000022","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"done\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.2076716, 3, 'call_started', '{"call":0,"tool":"read_order","effect":"read"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.2367435, 4, 'tool', '{"call":0,"tool":"read_order","outcome":"ok","ran":"yes","seconds":0.019,"effect":"read","fingerprint":"026cf5a05a9fb645d857"}', '{"role":"tool","tool_call_id":"id0000021","name":"read_order","content":"{\"order_id\":\"A1\",\"status\":\"paid\"}"}', 'read_order', NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.2424102, 5, 'call_started', '{"call":1,"tool":"refund","effect":"write","fingerprint":"4f8bec8c1514fab2cfdf","arguments":{"order_id":"done","amount":"10.5","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.2484865, 6, 'tool', '{"call":1,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"4f8bec8c1514fab2cfdf"}', '{"role":"tool","tool_call_id":"id0000022","name":"refund","content":"{\"refunded\":\"10.5\"}"}', 'refund', NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.2620773, 7, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"34c6fc9834d9e1f2be0c","finish":"stop","usage":[100,10,4],"seconds":0.008}', '{"role":"assistant","tool_calls":null,"content":"Refunded, caf\u00e9 \ud83d\ude00."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (1, 1798277392.262381, 8, 'run_ended', '{"status":"completed","steps":2}', NULL, NULL, NULL, 2);
INSERT INTO public.entries VALUES (2, 1798277392.2830431, 0, 'run_started', '{"run":"run_2c0f83115b459278d5f4"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.2830431, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.2988954, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"07652599cf965e6aad0d","finish":"tool_calls","usage":[100,10,4],"seconds":0.005}', '{"role":"assistant","tool_calls":[{"id":"id0000023","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3028529, 3, 'call_started', '{"call":0,"tool":"refund","effect":"write","fingerprint":"932afdf8c012edb4463f","arguments":{"order_id":"ceiling","amount":"10.5","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3069882, 4, 'tool', '{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"932afdf8c012edb4463f"}', '{"role":"tool","tool_call_id":"id0000023","name":"refund","content":"{\"refunded\":\"10.5\"}"}', 'refund', NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3189225, 5, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"5de0ac1435a270373bbc","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000024","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3213384, 6, 'tool', '{"call":0,"tool":"refund","outcome":"repeated_call"}', '{"role":"tool","tool_call_id":"id0000024","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000023. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}', 'refund', 'repeated_call', NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3286092, 7, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"55e82b3e2a81bee73c06","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000025","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3308485, 8, 'tool', '{"call":0,"tool":"refund","outcome":"repeated_call"}', '{"role":"tool","tool_call_id":"id0000025","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000023. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}', 'refund', 'repeated_call', NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3387434, 9, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"005dd3cbbd9ccc4f3daa","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000026","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3419762, 10, 'tool', '{"call":0,"tool":"refund","outcome":"repeated_call"}', '{"role":"tool","tool_call_id":"id0000026","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000023. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}', 'refund', 'repeated_call', NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3512545, 11, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"0d622c063fc477c56c3a","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000027","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3537364, 12, 'tool', '{"call":0,"tool":"refund","outcome":"repeated_call"}', '{"role":"tool","tool_call_id":"id0000027","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000023. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}', 'refund', 'repeated_call', NULL);
INSERT INTO public.entries VALUES (2, 1798277392.360472, 13, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"3dfbae2bb79bd5b27ee8","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000028","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3607697, 14, 'tool', '{"call":0,"tool":"refund","outcome":"step_limit"}', '{"role":"tool","tool_call_id":"id0000028","name":"refund","content":"{\"error\":\"step_limit\",\"message\":\"Not run: no steps are left. Say what is known.\"}"}', 'refund', 'step_limit', NULL);
INSERT INTO public.entries VALUES (2, 1798277392.3608656, 15, 'run_ended', '{"status":"failed","code":"step_limit","steps":6}', NULL, NULL, 'step_limit', 6);
INSERT INTO public.entries VALUES (3, 1798277392.3713322, 0, 'run_started', '{"run":"run_eab2146d7cc39733aafc"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (3, 1798277392.3713322, 1, 'user', '{}', '{"role":"user","content":"Half an emoji: \ud83d"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (3, 1798277392.3783247, 2, 'run_ended', '{"status":"failed","code":"provider_rejected","detail":"It sent an error with status 400. Invalid text","steps":0}', NULL, NULL, 'provider_rejected', 0);
INSERT INTO public.entries VALUES (4, 1798277392.388033, 0, 'run_started', '{"run":"run_0445c51bd7e8e8451de3"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.388033, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.398738, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"5c25333f815fec685f32","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":[{"id":"null","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}},{"id":"id0000029","type":"function","function":{"name":"no such tool","arguments":"{broken"}},{"id":"","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"repaired\", \"amount\": 10.5}"}}],"content":"","extra":1}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.3991935, 3, 'call_started', '{"call":0,"tool":"read_order","effect":"read"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.40958, 7, 'tool', '{"call":2,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"8ab890269cc9045711a1"}', '{"role":"tool","tool_call_id":"","name":"refund","content":"{\"refunded\":\"10.5\"}"}', 'refund', NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4373066, 11, 'run_started', '{"run":"run_5cbcc1b4ed202eb0716d"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4373066, 12, 'user', '{}', '{"role":"user","content":"And now?"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.4886105, 5, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"27b180cafb5bc0a6507b","finish":"stop","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":null,"content":"Refunded."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.4887745, 6, 'run_ended', '{"status":"completed","steps":2}', NULL, NULL, NULL, 2);
INSERT INTO public.entries VALUES (6, 1798277392.5162423, 11, 'run_started', '{"run":"run_d04aca5087607d2ead14"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.5162423, 12, 'user', '{}', '{"role":"user","content":"The third turn"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (7, 1798277392.549794, 4, 'run_started', '{"run":"run_2c10b0fa75b6553af742"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (7, 1798277392.549794, 5, 'user', '{}', '{"role":"user","content":"A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. "}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.5791013, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"429a068229dee6f35e3b","rules":1,"hash":"c9d67358e52713249cad","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":[{"id":"id0000031","type":"function","function":{"name":"select_tool_group","arguments":"{\"group\": \"money\"}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.579508, 3, 'call_started', '{"call":0,"tool":"select_tool_group","effect":"read"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.5898914, 5, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"429a068229dee6f35e3b","group":"money","rules":1,"hash":"2c3542568ab66f0327a8","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000032","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"routed\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.5926685, 6, 'call_started', '{"call":0,"tool":"refund","effect":"write","fingerprint":"11c2288201b359ac55a9","arguments":{"order_id":"routed","amount":"10.5","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.607071, 8, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"429a068229dee6f35e3b","group":"money","rules":1,"hash":"d365a4d39b12de4347a2","finish":"stop","usage":[100,10,4],"seconds":0.005}', '{"role":"assistant","tool_calls":null,"content":"Done."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.6073332, 9, 'run_ended', '{"status":"completed","steps":3}', NULL, NULL, NULL, 3);
INSERT INTO public.entries VALUES (9, 1798277392.6189792, 0, 'run_started', '{"run":"run_6787057d0c846bd915b7"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (9, 1798277392.6189792, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (10, 1798277392.657537, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"79708079babc98f95aaa","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000035","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}},{"id":"id0000036","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"waits_for_staff\", \"amount\": 149.9}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (10, 1798277392.6581757, 3, 'call_started', '{"call":0,"tool":"read_order","effect":"read"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.7119992, 7, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"99949fffd8ac85d82df7","finish":"stop","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":null,"content":"Done."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.7121754, 8, 'run_ended', '{"status":"completed","steps":2}', NULL, NULL, NULL, 2);
INSERT INTO public.entries VALUES (12, 1798277392.7207031, 0, 'run_started', '{"run":"run_f09be430d12675dd6472"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (12, 1798277392.7207031, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (12, 1798277392.7612607, 4, 'tool', '{"call":0,"tool":"refund","outcome":"cancelled"}', '{"role":"tool","tool_call_id":"id0000038","name":"refund","content":"{\"error\":\"cancelled\",\"message\":\"Not run: the run ended first. Call again if it is needed.\"}"}', 'refund', 'cancelled', NULL);
INSERT INTO public.entries VALUES (12, 1798277392.761427, 5, 'run_ended', '{"status":"cancelled","steps":1}', NULL, NULL, NULL, 1);
INSERT INTO public.entries VALUES (13, 1798277392.7736967, 0, 'run_started', '{"run":"run_22d1b4a44921062bcb4e"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (13, 1798277392.7736967, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (13, 1798277392.7905104, 4, 'tool', '{"call":0,"tool":"refund","outcome":"outcome_unknown","ran":"unknown","seconds":0.002,"effect":"write","fingerprint":"6d651bd48f4f5f6ff1c1","arguments":{"order_id":"lost","amount":"10.5","reason":"none"},"key":"9a07a98519bd1b9003f68412db892943"}', '{"role":"tool","tool_call_id":"id0000039","name":"refund","content":"{\"error\":\"outcome_unknown\",\"message\":\"The call was cut off and may have taken effect. Do not try again. Say that staff will check it.\"}"}', 'refund', 'outcome_unknown', NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4035447, 4, 'tool', '{"call":0,"tool":"read_order","outcome":"ok","ran":"yes","seconds":0.0,"effect":"read","fingerprint":"026cf5a05a9fb645d857"}', '{"role":"tool","tool_call_id":"null","name":"read_order","content":"{\"order_id\":\"A1\",\"status\":\"paid\"}"}', 'read_order', NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4039187, 5, 'tool', '{"call":1,"tool":"unknown","outcome":"unknown_tool"}', '{"role":"tool","tool_call_id":"id0000029","name":"no such tool","content":"{\"error\":\"unknown_tool\",\"message\":\"There is no such tool. Use one of: read_order, refund.\"}"}', 'unknown', 'unknown_tool', NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4063637, 6, 'call_started', '{"call":2,"tool":"refund","effect":"write","fingerprint":"8ab890269cc9045711a1","arguments":{"order_id":"repaired","amount":"10.5","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4218752, 9, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"e4c15a8aa63c82138f89","finish":"stop","usage":[100,10,4],"seconds":0.003,"repairs":{"fields":1,"call_id":2,"call_name":1,"arguments":1,"left_out":1}}', '{"role":"assistant","tool_calls":null,"content":"Mended."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4220822, 10, 'run_ended', '{"status":"completed","steps":3}', NULL, NULL, NULL, 3);
INSERT INTO public.entries VALUES (5, 1798277392.4622421, 6, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"a7a91130ab49feedd6c0","finish":"stop","usage":[100,10,4],"seconds":0.003,"repairs":{"call_id":1,"note":1}}', '{"role":"assistant","tool_calls":null,"content":"Done."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (5, 1798277392.4623973, 7, 'run_ended', '{"status":"completed","steps":1}', NULL, NULL, NULL, 1);
INSERT INTO public.entries VALUES (6, 1798277392.4720285, 0, 'run_started', '{"run":"run_2919e2f56af94c8ae3d3"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.4720285, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.4832253, 4, 'tool', '{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"bc002d29834869691a1e"}', '{"role":"tool","tool_call_id":"id0000030","name":"refund","content":"{\"refunded\":\"10.5\"}"}', 'refund', NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.507437, 9, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"c598b5a3d5f5af3abe07","finish":"stop","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":null,"content":"Done."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.507585, 10, 'run_ended', '{"status":"completed","steps":1}', NULL, NULL, NULL, 1);
INSERT INTO public.entries VALUES (7, 1798277392.5416, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"b37c094c6c75fb20d8c0","finish":"stop","usage":[100,10,4],"seconds":0.002}', '{"role":"assistant","tool_calls":null,"content":"Hello."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (7, 1798277392.5417585, 3, 'run_ended', '{"status":"completed","steps":1}', NULL, NULL, NULL, 1);
INSERT INTO public.entries VALUES (8, 1798277392.5984716, 7, 'tool', '{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"11c2288201b359ac55a9"}', '{"role":"tool","tool_call_id":"id0000032","name":"refund","content":"{\"refunded\":\"10.5\"}"}', 'refund', NULL, NULL);
INSERT INTO public.entries VALUES (9, 1798277392.6287053, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"c031d6c96049ebf990c0","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":[{"id":"id0000033","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"waits_for_user\", \"amount\": 60}"}},{"id":"id0000034","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (9, 1798277392.6348665, 3, 'approval_requested', '{"call":0,"tool":"refund","arguments":{"order_id":"waits_for_user","amount":"60","reason":"none"},"fingerprint":"77d5a2a8c38a0cedf63f","approver":"user","expires_at":4951877392.63486}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (10, 1798277392.6488013, 0, 'run_started', '{"run":"run_e7ec21485e9728d84386"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (10, 1798277392.6488013, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (10, 1798277392.6630466, 4, 'tool', '{"call":0,"tool":"read_order","outcome":"ok","ran":"yes","seconds":0.001,"effect":"read","fingerprint":"026cf5a05a9fb645d857"}', '{"role":"tool","tool_call_id":"id0000035","name":"read_order","content":"{\"order_id\":\"A1\",\"status\":\"paid\"}"}', 'read_order', NULL, NULL);
INSERT INTO public.entries VALUES (10, 1798277392.6660624, 5, 'approval_requested', '{"call":1,"tool":"refund","arguments":{"order_id":"waits_for_staff","amount":"149.9","reason":"none"},"fingerprint":"2ab36f647563691a8698","approver":"staff","expires_at":4951877392.666058}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.6765442, 0, 'run_started', '{"run":"run_f043313bddcaee608fff"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.6765442, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.69747, 4, 'approval_decided', '{"approval":3,"approve":true,"by":"support-desk","key_id":"key_e840af39c5c87eed"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.7064452, 6, 'tool', '{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"8c01ccb2b8c4dd3fc573"}', '{"role":"tool","tool_call_id":"id0000037","name":"refund","content":"{\"refunded\":\"200\"}"}', 'refund', NULL, NULL);
INSERT INTO public.entries VALUES (12, 1798277392.7273579, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"259ddde9235df21d601e","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":[{"id":"id0000038","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"cancelled\", \"amount\": 200}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (12, 1798277392.7298055, 3, 'approval_requested', '{"call":0,"tool":"refund","arguments":{"order_id":"cancelled","amount":"200","reason":"none"},"fingerprint":"57a6ad4fab179d357601","approver":"staff","expires_at":4951877392.729802}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (13, 1798277392.7822413, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"5a0e3157abd49be03f50","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}', '{"role":"assistant","tool_calls":[{"id":"id0000039","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"lost\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (13, 1798277392.7845018, 3, 'call_started', '{"call":0,"tool":"refund","effect":"write","fingerprint":"6d651bd48f4f5f6ff1c1","arguments":{"order_id":"lost","amount":"10.5","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4158695, 8, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"e4c15a8aa63c82138f89","finish":"stop","usage":[100,10,4],"seconds":0.003,"repairs":{"fields":1,"call_id":2,"call_name":1,"arguments":1},"fault":"empty_reply"}', '{"role":"assistant","tool_calls":null,"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4461877, 13, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"9807319d6ac0571d616c","finish":"stop","usage":[100,10,4],"seconds":0.004,"repairs":{"fields":1,"call_id":2,"call_name":1,"arguments":1,"left_out":1}}', '{"role":"assistant","tool_calls":null,"content":"Done."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (4, 1798277392.4464254, 14, 'run_ended', '{"status":"completed","steps":1}', NULL, NULL, NULL, 1);
INSERT INTO public.entries VALUES (5, 1798277392.4546888, 0, 'run_started', '{"run":"run_7381f9fbfc044ac2d9fb"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (5, 1798277392.4546888, 1, 'system', '{"imported":true}', '{"role":"system","content":"Be kind."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (5, 1798277392.4546888, 2, 'user', '{}', '{"role":"user","content":"Refund it"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (5, 1798277392.4546888, 3, 'assistant', '{"imported":true}', '{"role":"assistant","tool_calls":[{"id":"call_Zq81xT0pLm3","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"imported\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (5, 1798277392.4546888, 4, 'tool', '{"imported":true,"call":0,"fingerprint":"5b50c448aa32858416a3","effect":"write","outcome":"ok","ran":"yes"}', '{"role":"tool","tool_call_id":"call_Zq81xT0pLm3","content":"Refunded."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (5, 1798277392.4546888, 5, 'user', '{}', '{"role":"user","content":"Thanks"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.4783452, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"9afc40fe529086a6971c","finish":"tool_calls","usage":[100,10,4],"seconds":0.002}', '{"role":"assistant","tool_calls":[{"id":"id0000030","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"trimmed\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.4803185, 3, 'call_started', '{"call":0,"tool":"refund","effect":"write","fingerprint":"bc002d29834869691a1e","arguments":{"order_id":"trimmed","amount":"10.5","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.5010448, 7, 'run_started', '{"run":"run_7e9eefdcf0e496108db3"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.5010448, 8, 'user', '{}', '{"role":"user","content":"The second turn"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.526782, 13, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","trim":8,"rules":1,"hash":"224cc6f7d275a3ae2357","finish":"stop","usage":[100,10,4],"seconds":0.008,"repairs":{"trimmed":1}}', '{"role":"assistant","tool_calls":null,"content":"Done."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (6, 1798277392.527102, 14, 'run_ended', '{"status":"completed","steps":1}', NULL, NULL, NULL, 1);
INSERT INTO public.entries VALUES (7, 1798277392.5361652, 0, 'run_started', '{"run":"run_564d43f9014ec38c633d"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (7, 1798277392.5361652, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (7, 1798277392.5602038, 6, 'run_ended', '{"status":"failed","code":"context_overflow","detail":"It sent an error with status 400. too large for model with 32768 maximum context length","steps":0}', NULL, NULL, 'context_overflow', 0);
INSERT INTO public.entries VALUES (8, 1798277392.57004, 0, 'run_started', '{"run":"run_ac7457c46436566b093c"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.57004, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (8, 1798277392.5830328, 4, 'tool', '{"call":0,"tool":"select_tool_group","outcome":"ok","ran":"yes","seconds":0.0,"effect":"read","fingerprint":"8b04b393c4a99435ac6e","group":"money"}', '{"role":"tool","tool_call_id":"id0000031","name":"select_tool_group","content":"{\"group\":\"money\",\"tools\":[\"refund\"]}"}', 'select_tool_group', NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.6835203, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"18f6411d532ce557c678","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":[{"id":"id0000037","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"approved\", \"amount\": 200}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.6859717, 3, 'approval_requested', '{"call":0,"tool":"refund","arguments":{"order_id":"approved","amount":"200","reason":"none"},"fingerprint":"8c01ccb2b8c4dd3fc573","approver":"staff","expires_at":4951877392.685968}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (11, 1798277392.7037241, 5, 'call_started', '{"call":0,"tool":"refund","effect":"write","fingerprint":"8c01ccb2b8c4dd3fc573","arguments":{"order_id":"approved","amount":"200","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (13, 1798277392.7990277, 5, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"87c5f1223e32956ed451","finish":"stop","usage":[100,10,4],"seconds":0.003}', '{"role":"assistant","tool_calls":null,"content":"Done."}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (13, 1798277392.7991946, 6, 'run_ended', '{"status":"completed","steps":2}', NULL, NULL, NULL, 2);
INSERT INTO public.entries VALUES (14, 1798277394.130003, 0, 'run_started', '{"run":"run_50d48787145c55742712"}', NULL, NULL, NULL, NULL);
INSERT INTO public.entries VALUES (14, 1798277394.130003, 1, 'user', '{}', '{"role":"user","content":"Hello"}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (14, 1798277394.1437688, 2, 'assistant', '{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"a542e5203f1000c7f678","finish":"tool_calls","usage":[100,10,4],"seconds":0.007}', '{"role":"assistant","tool_calls":[{"id":"id0000040","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"fatal\", \"amount\": 10.5}"}}],"content":""}', NULL, NULL, NULL);
INSERT INTO public.entries VALUES (14, 1798277394.1498756, 3, 'call_started', '{"call":0,"tool":"refund","effect":"write","fingerprint":"407afaaa6dd9e5cd8ace","arguments":{"order_id":"fatal","amount":"10.5","reason":"none"}}', NULL, NULL, NULL, NULL);
INSERT INTO public.keys VALUES ('key_e840af39c5c87eed', 'acme', 'e4dad0566537852f982f38c87a2c2ff4ecc08b295142e1a152cf642f2e5c516e', 1798277392.1672153);
INSERT INTO public.keys VALUES ('key_a601e4d57a558455', 'globex', '3cdcc342471071eda8c0bd8e2330e66ef903a888ff00791affbacbcce03c2191', 1798277394.1131163);
INSERT INTO public.receipts VALUES ('529baec9ec166818072743599c5efb24', '5b8aa6ef18b4754389fa4a1ef0dbcf4b', 'conv_68380c3c9be1d4f8fe33', 0, 1798277392.195624);
INSERT INTO public.receipts VALUES ('230cc8362ed4aa63951515d44742cb7d', 'a63878a230d3395ea1e38671cba4d39e', 'conv_3dc1a8d81093c4d36cef', 0, 1798277392.291538);
INSERT INTO public.receipts VALUES ('4353ba21b8bece6b753d204419c53ed9', '107d3c8b1ae0870349ae7f214f102db6', 'conv_1eea809f8410f8d236bb', 0, 1798277392.373932);
INSERT INTO public.receipts VALUES ('8e2c4554699de256e11283ecc075d542', '9dc7d38c5783bc15b9ce2a69572e24c0', 'conv_c3a4fc6746817fe50afb', 0, 1798277392.392189);
INSERT INTO public.receipts VALUES ('5f41687fe1401dd47f1639da73a716a0', '0c30c957789c1c728fe63881493dec3a', 'conv_6e750de17eb06f98b2b3', 0, 1798277392.457703);
INSERT INTO public.receipts VALUES ('94bfca6232ec5bbcee9d8cdf1745411f', '14a2d0608a9ad273fa6a74cc229ea5b5', 'conv_2e2bf00976f4e6359fc6', 0, 1798277392.474901);
INSERT INTO public.receipts VALUES ('ab4f515692443657b2afb17bc869ff1d', 'a43d3843ca2930d70bad201b699de5d9', 'conv_0942fe22117199dd1d78', 0, 1798277392.538289);
INSERT INTO public.receipts VALUES ('7b69dad2a15e33e2ce81e1537ed8d898', '7aa89f64c67614db7d34c965309fbd51', 'conv_06e930ad78e3f3391607', 0, 1798277392.572548);
INSERT INTO public.receipts VALUES ('e9b1bce7d75294f305b476fb4782db76', '23801a1a27a04d25b04554181d7836a7', 'conv_595610e743c2561596f5', 0, 1798277392.623529);
INSERT INTO public.receipts VALUES ('8c94e24ef97004b173171b4de16f06c1', '9c9c891e50dda04a38c372eb7bf42434', 'conv_3207e3ccb53f4224245d', 0, 1798277392.652391);
INSERT INTO public.receipts VALUES ('bcebca80ef20ae937f48dd541a28204e', '992cf83cb40c55d09ca13764f423e4dd', 'conv_d6a61f75bb20555acc4d', 0, 1798277392.678982);
INSERT INTO public.receipts VALUES ('74e2a823e1bdc20e7fc8d5df698d745d', '5e73226c00aa26b9a7b01bec048db164', 'conv_25d3f3dfd7059709fc67', 0, 1798277392.722902);
INSERT INTO public.receipts VALUES ('4cc54cce58221026343f86e134fb0dab', '3ae8cd94ab9c717abdaa0cfc2bb83891', 'conv_b3cc74b36150ed97583a', 0, 1798277392.777089);
INSERT INTO public.snapshots VALUES ('7f90637baa7d5353bf6c', '{"instructions":"Be brief.","settings":{},"parallel_tool_calls":true,"tools":[{"type":"function","function":{"name":"read_order","description":"Looks an order up.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"}},"required":["order_id"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Refunds an order.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"},"amount":{"anyOf":[{"type":"number"},{"type":"string"}]},"reason":{"default":"none","type":"string"}},"required":["order_id","amount"],"type":"object"}}}],"groups":null}');
INSERT INTO public.snapshots VALUES ('429a068229dee6f35e3b', '{"instructions":"Be brief.","settings":{},"parallel_tool_calls":true,"tools":[{"type":"function","function":{"name":"read_order","description":"Looks an order up.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"}},"required":["order_id"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Refunds an order.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"},"amount":{"anyOf":[{"type":"number"},{"type":"string"}]},"reason":{"default":"none","type":"string"}},"required":["order_id","amount"],"type":"object"}}},{"type":"function","function":{"name":"select_tool_group","description":"Use when you need a tool that you do not have now: it gives you one group''s tools from your next step on. Not for greetings or for what you can answer already. The groups:\n- orders: read_order\n- money: refund","parameters":{"type":"object","properties":{"group":{"type":"string","enum":["orders","money"],"description":"The group that holds the tool you need"}},"required":["group"],"additionalProperties":false}}}],"groups":{"orders":["read_order"],"money":["refund"]}}');
INSERT INTO public.tenants VALUES ('acme', '{"agents":["*"],"tools":["*"],"context":{},"limits":{}}');
INSERT INTO public.tenants VALUES ('globex', '{"agents":["*"],"tools":["*"],"context":{},"limits":{}}');
INSERT INTO public.usage VALUES ('acme', '2026-12-26', 11, 15, 2800, 280, 112);
SELECT pg_catalog.setval('public.conversations_number_seq', 14, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_id_key UNIQUE (id);
ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.effects
    ADD CONSTRAINT effects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (conversation, seq);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (tenant, day, shard);
CREATE INDEX conversations_by_status ON public.conversations USING btree (status, tenant, created_at);
CREATE INDEX conversations_by_tenant ON public.conversations USING btree (tenant, created_at);
CREATE INDEX conversations_by_user ON public.conversations USING btree (tenant, user_id, created_at);
CREATE INDEX conversations_by_wake ON public.conversations USING btree (wake_at) WHERE (wake_at IS NOT NULL);
CREATE INDEX effects_by_conversation ON public.effects USING btree (conversation_id);
CREATE INDEX effects_by_state ON public.effects USING btree (tenant, state, created_at);
CREATE INDEX entries_by_code ON public.entries USING btree (code) WHERE (code IS NOT NULL);
CREATE INDEX receipts_by_age ON public.receipts USING btree (created_at);
CREATE INDEX receipts_by_conversation ON public.receipts USING btree (conversation_id);
CREATE INDEX starts_by_tenant ON public.starts USING btree (tenant, at);
ALTER TABLE ONLY public.effects
    ADD CONSTRAINT effects_conversation_id_fkey FOREIGN KEY (conversation_id) REFERENCES public.conversations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_conversation_fkey FOREIGN KEY (conversation) REFERENCES public.conversations(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(id);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_conversation_id_fkey FOREIGN KEY (conversation_id) REFERENCES public.conversations(id) ON DELETE SET NULL;
