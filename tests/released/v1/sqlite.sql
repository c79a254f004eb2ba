BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE conversations (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	user_id TEXT, 
	context TEXT NOT NULL, 
	status TEXT NOT NULL, 
	head INTEGER NOT NULL, 
	owner TEXT, 
	epoch INTEGER NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	wake_at DOUBLE, 
	crashes INTEGER NOT NULL, 
	cancel BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "conversations" VALUES(1,'conv_ad675fd37faabfe714af','acme','support','done','{"rate":0.25}','completed',9,NULL,1,1.79827738622599291799e+09,NULL,0,0,1.79827738714969658853e+09,1.79827738722601509092e+09);
INSERT INTO "conversations" VALUES(2,'conv_b9963b229b075a96f13f','acme','support','ceiling','{}','failed',16,NULL,1,1.79827738630798816682e+09,NULL,0,0,1.79827738723541140559e+09,1.79827738730759119985e+09);
INSERT INTO "conversations" VALUES(3,'conv_9455cb7b9ad4d8d0fdd2','acme','support','rejected','{}','failed',3,NULL,1,1.7982773863330130577e+09,NULL,0,0,1.79827738732062816619e+09,1.79827738733267736433e+09);
INSERT INTO "conversations" VALUES(4,'conv_5549815b88d880f2b38d','acme','support','repaired','{}','completed',15,NULL,2,1.79827738642498612402e+09,NULL,0,0,1.79827738734425473209e+09,1798277387.4246);
INSERT INTO "conversations" VALUES(5,'conv_36f7ddf7ab0f48899c73','acme','support','imported','{}','completed',8,NULL,1,1.79827738644900512695e+09,NULL,0,0,1.7982773874351232052e+09,1.79827738744908523565e+09);
INSERT INTO "conversations" VALUES(6,'conv_df9531f9eb9b73660766','acme','support','trimmed','{}','completed',15,NULL,3,1.79827738653699517254e+09,NULL,0,0,1.79827738745820355416e+09,1.7982773875372951031e+09);
INSERT INTO "conversations" VALUES(7,'conv_d451f04880a58baa4f81','acme','support','overflowed','{}','failed',7,NULL,2,1.79827738658801078797e+09,NULL,0,0,1.79827738755038976669e+09,1.79827738758819937704e+09);
INSERT INTO "conversations" VALUES(8,'conv_7c1ae427368110de9723','acme','routed','routed','{}','completed',10,NULL,1,1.79827738663500308986e+09,NULL,0,0,1.79827738759676122662e+09,1.79827738763485980031e+09);
INSERT INTO "conversations" VALUES(9,'conv_24b3884c4e94bcd5d906','acme','support','waits_for_user','{}','awaiting_approval',4,NULL,1,1.79827738665898203846e+09,4.95187738765717601775e+09,0,0,1.79827738764607238768e+09,1.79827738765863490103e+09);
INSERT INTO "conversations" VALUES(10,'conv_eb54b3ff581e1fc8f9bb','acme','support','waits_for_staff','{}','awaiting_approval',6,NULL,1,1.79827738668601870529e+09,4.95187738768473529812e+09,0,0,1.79827738766813373565e+09,1.79827738768650102611e+09);
INSERT INTO "conversations" VALUES(11,'conv_499f05540a84940cd9b0','acme','support','approved','{}','completed',9,NULL,2,1.7982773867520010471e+09,NULL,0,0,1.79827738769557404514e+09,1.79827738775210046765e+09);
INSERT INTO "conversations" VALUES(12,'conv_ce1118ee8b961b7a3cfb','acme','support','cancelled','{}','cancelled',6,NULL,2,1.79827738683500194544e+09,NULL,0,1,1.79827738776372623441e+09,1.79827738783468174931e+09);
INSERT INTO "conversations" VALUES(13,'conv_4d331c45054c2056c9c6','acme','support','unknown','{}','completed',7,NULL,1,1.79827738689000058173e+09,NULL,0,0,1.79827738784943866722e+09,1.7982773878896422386e+09);
INSERT INTO "conversations" VALUES(14,'conv_9a0207f5e18fdad57290','globex','support',NULL,'{}','running',4,'031295685f47',1,1.79827740449498081208e+09,NULL,0,0,1.79827738947867822646e+09,1.7982773894948067665e+09);
CREATE TABLE effects (
	id TEXT NOT NULL, 
	conversation_id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	user_id TEXT, 
	tool TEXT NOT NULL, 
	arguments TEXT NOT NULL, 
	state TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	resolved_at DOUBLE, 
	resolved_by TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "effects" VALUES('7f68f697dee9707742e488c2de8d3657','conv_4d331c45054c2056c9c6','acme','unknown','refund','{"order_id":"lost","amount":"10.5","reason":"none"}','unknown',1.7982773878791127205e+09,NULL,NULL);
CREATE TABLE entries (
	conversation BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	seq INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	facts TEXT NOT NULL, 
	body TEXT, 
	tool TEXT, 
	code TEXT, 
	steps INTEGER, 
	PRIMARY KEY (conversation, seq), 
	FOREIGN KEY(conversation) REFERENCES conversations (number) ON DELETE CASCADE
);
INSERT INTO "entries" VALUES(1,1.79827738714978027341e+09,0,'run_started','{"run":"run_be7524f574ae5ce6c755","context":{"rate":0.25}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(1,1.79827738714978027341e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(1,1.79827738717111515996e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"debff9457085a7432951","finish":"tool_calls","usage":[100,10,4],"seconds":0.009}','{"role":"assistant","tool_calls":[{"id":"id0000001","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}},{"id":"id0000002","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"done\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(1,1.79827738717184710507e+09,3,'call_started','{"call":0,"tool":"read_order","effect":"read"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(1,1.7982773872022397518e+09,4,'tool','{"call":0,"tool":"read_order","outcome":"ok","ran":"yes","seconds":0.023,"effect":"read","fingerprint":"026cf5a05a9fb645d857"}','{"role":"tool","tool_call_id":"id0000001","name":"read_order","content":"{\"order_id\":\"A1\",\"status\":\"paid\"}"}','read_order',NULL,NULL);
INSERT INTO "entries" VALUES(1,1.79827738720919108389e+09,5,'call_started','{"call":1,"tool":"refund","effect":"write","fingerprint":"4f8bec8c1514fab2cfdf","arguments":{"order_id":"done","amount":"10.5","reason":"none"}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(1,1.79827738721515131004e+09,6,'tool','{"call":1,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"4f8bec8c1514fab2cfdf"}','{"role":"tool","tool_call_id":"id0000002","name":"refund","content":"{\"refunded\":\"10.5\"}"}','refund',NULL,NULL);
INSERT INTO "entries" VALUES(1,1.79827738722424697878e+09,7,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"56d779a6838b6094be4d","finish":"stop","usage":[100,10,4],"seconds":0.005}','{"role":"assistant","tool_calls":null,"content":"Refunded, caf\u00e9 \ud83d\ude00."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(1,1.79827738722447395326e+09,8,'run_ended','{"status":"completed","steps":2}',NULL,NULL,NULL,2);
INSERT INTO "entries" VALUES(2,1.79827738723545432091e+09,0,'run_started','{"run":"run_deb7dc6060b699e62b91"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738723545432091e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738724378800392e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"f3b4447b20a4722f50e8","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}','{"role":"assistant","tool_calls":[{"id":"id0000003","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738724593782417e+09,3,'call_started','{"call":0,"tool":"refund","effect":"write","fingerprint":"932afdf8c012edb4463f","arguments":{"order_id":"ceiling","amount":"10.5","reason":"none"}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738725017499928e+09,4,'tool','{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"932afdf8c012edb4463f"}','{"role":"tool","tool_call_id":"id0000003","name":"refund","content":"{\"refunded\":\"10.5\"}"}','refund',NULL,NULL);
INSERT INTO "entries" VALUES(2,1798277387.25695,5,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"01cd217eeaef659a0204","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}','{"role":"assistant","tool_calls":[{"id":"id0000004","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738725865864753e+09,6,'tool','{"call":0,"tool":"refund","outcome":"repeated_call"}','{"role":"tool","tool_call_id":"id0000004","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000003. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}','refund','repeated_call',NULL);
INSERT INTO "entries" VALUES(2,1.79827738726720595362e+09,7,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"b51616e193c56ceff0d5","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":[{"id":"id0000005","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738726929616929e+09,8,'tool','{"call":0,"tool":"refund","outcome":"repeated_call"}','{"role":"tool","tool_call_id":"id0000005","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000003. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}','refund','repeated_call',NULL);
INSERT INTO "entries" VALUES(2,1.7982773872791876793e+09,9,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"0cc6af70e3d01ab19375","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":[{"id":"id0000006","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738728154659271e+09,10,'tool','{"call":0,"tool":"refund","outcome":"repeated_call"}','{"role":"tool","tool_call_id":"id0000006","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000003. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}','refund','repeated_call',NULL);
INSERT INTO "entries" VALUES(2,1.7982773872901272774e+09,11,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"b17213f9c78efefe5865","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":[{"id":"id0000007","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738729454064368e+09,12,'tool','{"call":0,"tool":"refund","outcome":"repeated_call"}','{"role":"tool","tool_call_id":"id0000007","name":"refund","content":"{\"error\":\"repeated_call\",\"message\":\"Not run: the same as call id0000003. Answer from its result: {\\\"refunded\\\":\\\"10.5\\\"}\"}"}','refund','repeated_call',NULL);
INSERT INTO "entries" VALUES(2,1.79827738730481243131e+09,13,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"653c6b0dff699b459cd0","finish":"tool_calls","usage":[100,10,4],"seconds":0.005}','{"role":"assistant","tool_calls":[{"id":"id0000008","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"ceiling\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(2,1.79827738730544829364e+09,14,'tool','{"call":0,"tool":"refund","outcome":"step_limit"}','{"role":"tool","tool_call_id":"id0000008","name":"refund","content":"{\"error\":\"step_limit\",\"message\":\"Not run: no steps are left. Say what is known.\"}"}','refund','step_limit',NULL);
INSERT INTO "entries" VALUES(2,1.79827738730559659008e+09,15,'run_ended','{"status":"failed","code":"step_limit","steps":6}',NULL,NULL,'step_limit',6);
INSERT INTO "entries" VALUES(3,1.79827738732067608836e+09,0,'run_started','{"run":"run_e4b7b98d74750f1d4e95"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(3,1.79827738732067608836e+09,1,'user','{}','{"role":"user","content":"Half an emoji: \ud83d"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(3,1.79827738733055734633e+09,2,'run_ended','{"status":"failed","code":"provider_rejected","detail":"It sent an error with status 400. Invalid text","steps":0}',NULL,NULL,'provider_rejected',0);
INSERT INTO "entries" VALUES(4,1.79827738734430217742e+09,0,'run_started','{"run":"run_8d592d834b5f4abc7712"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738734430217742e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738736117887495e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"da5df3d51a5cd937220c","finish":"tool_calls","usage":[100,10,4],"seconds":0.005}','{"role":"assistant","tool_calls":[{"id":"null","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}},{"id":"id0000009","type":"function","function":{"name":"no such tool","arguments":"{broken"}},{"id":"","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"repaired\", \"amount\": 10.5}"}}],"content":"","extra":1}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738736167168616e+09,3,'call_started','{"call":0,"tool":"read_order","effect":"read"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738736790466306e+09,4,'tool','{"call":0,"tool":"read_order","outcome":"ok","ran":"yes","seconds":0.0,"effect":"read","fingerprint":"026cf5a05a9fb645d857"}','{"role":"tool","tool_call_id":"null","name":"read_order","content":"{\"order_id\":\"A1\",\"status\":\"paid\"}"}','read_order',NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738736803865431e+09,5,'tool','{"call":1,"tool":"unknown","outcome":"unknown_tool"}','{"role":"tool","tool_call_id":"id0000009","name":"no such tool","content":"{\"error\":\"unknown_tool\",\"message\":\"There is no such tool. Use one of: read_order, refund.\"}"}','unknown','unknown_tool',NULL);
INSERT INTO "entries" VALUES(4,1.79827738737074780467e+09,6,'call_started','{"call":2,"tool":"refund","effect":"write","fingerprint":"8ab890269cc9045711a1","arguments":{"order_id":"repaired","amount":"10.5","reason":"none"}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738737890553471e+09,7,'tool','{"call":2,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"8ab890269cc9045711a1"}','{"role":"tool","tool_call_id":"","name":"refund","content":"{\"refunded\":\"10.5\"}"}','refund',NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738738735699655e+09,8,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"a1d566fa6cb327d11cce","finish":"stop","usage":[100,10,4],"seconds":0.004,"repairs":{"fields":1,"call_id":2,"call_name":1,"arguments":1},"fault":"empty_reply"}','{"role":"assistant","tool_calls":null,"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738739531612396e+09,9,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"a1d566fa6cb327d11cce","finish":"stop","usage":[100,10,4],"seconds":0.003,"repairs":{"fields":1,"call_id":2,"call_name":1,"arguments":1,"left_out":1}}','{"role":"assistant","tool_calls":null,"content":"Mended."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738739555883411e+09,10,'run_ended','{"status":"completed","steps":3}',NULL,NULL,NULL,3);
INSERT INTO "entries" VALUES(4,1.7982773874116110801e+09,11,'run_started','{"run":"run_9f43ba8a2260eed1dd45"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.7982773874116110801e+09,12,'user','{}','{"role":"user","content":"And now?"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738742251729961e+09,13,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"f21037b1b3eb0c2f68d6","finish":"stop","usage":[100,10,4],"seconds":0.004,"repairs":{"fields":1,"call_id":2,"call_name":1,"arguments":1,"left_out":1}}','{"role":"assistant","tool_calls":null,"content":"Done."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(4,1.79827738742278552051e+09,14,'run_ended','{"status":"completed","steps":1}',NULL,NULL,NULL,1);
INSERT INTO "entries" VALUES(5,1.79827738743516302114e+09,0,'run_started','{"run":"run_db60348449881ad84573"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(5,1.79827738743516302114e+09,1,'system','{"imported":true}','{"role":"system","content":"Be kind."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(5,1.79827738743516302114e+09,2,'user','{}','{"role":"user","content":"Refund it"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(5,1.79827738743516302114e+09,3,'assistant','{"imported":true}','{"role":"assistant","tool_calls":[{"id":"call_Zq81xT0pLm3","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"imported\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(5,1.79827738743516302114e+09,4,'tool','{"imported":true,"call":0,"fingerprint":"5b50c448aa32858416a3","effect":"write","outcome":"ok","ran":"yes"}','{"role":"tool","tool_call_id":"call_Zq81xT0pLm3","content":"Refunded."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(5,1.79827738743516302114e+09,5,'user','{}','{"role":"user","content":"Thanks"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(5,1.79827738744478368756e+09,6,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"f57be57df774027189a3","finish":"stop","usage":[100,10,4],"seconds":0.003,"repairs":{"call_id":1,"note":1}}','{"role":"assistant","tool_calls":null,"content":"Done."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(5,1.79827738744507598881e+09,7,'run_ended','{"status":"completed","steps":1}',NULL,NULL,NULL,1);
INSERT INTO "entries" VALUES(6,1.79827738745824384689e+09,0,'run_started','{"run":"run_713ea12e4b150f88e692"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738745824384689e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738746916508671e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"a2aa5b531ae9bbeae2ff","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":[{"id":"id0000010","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"trimmed\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738747186875343e+09,3,'call_started','{"call":0,"tool":"refund","effect":"write","fingerprint":"bc002d29834869691a1e","arguments":{"order_id":"trimmed","amount":"10.5","reason":"none"}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738747650146483e+09,4,'tool','{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"bc002d29834869691a1e"}','{"role":"tool","tool_call_id":"id0000010","name":"refund","content":"{\"refunded\":\"10.5\"}"}','refund',NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738748408937456e+09,5,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"8ce1b63ae23da0fcbf92","finish":"stop","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":null,"content":"Refunded."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.7982773874843719006e+09,6,'run_ended','{"status":"completed","steps":2}',NULL,NULL,NULL,2);
INSERT INTO "entries" VALUES(6,1.79827738749865722656e+09,7,'run_started','{"run":"run_5b6be8aa07ffee831a9b"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738749865722656e+09,8,'user','{}','{"role":"user","content":"The second turn"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738750763702394e+09,9,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"c39ae805df7b673d886b","finish":"stop","usage":[100,10,4],"seconds":0.003}','{"role":"assistant","tool_calls":null,"content":"Done."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738750784707063e+09,10,'run_ended','{"status":"completed","steps":1}',NULL,NULL,NULL,1);
INSERT INTO "entries" VALUES(6,1.7982773875207285881e+09,11,'run_started','{"run":"run_8aa64c8b6950200ff7b2"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.7982773875207285881e+09,12,'user','{}','{"role":"user","content":"The third turn"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738753480243687e+09,13,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","trim":8,"rules":1,"hash":"06d031d44229c08d6a2f","finish":"stop","usage":[100,10,4],"seconds":0.008,"repairs":{"trimmed":1}}','{"role":"assistant","tool_calls":null,"content":"Done."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(6,1.79827738753504180911e+09,14,'run_ended','{"status":"completed","steps":1}',NULL,NULL,NULL,1);
INSERT INTO "entries" VALUES(7,1.79827738755043053629e+09,0,'run_started','{"run":"run_944ad381878e730ebbc1"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(7,1.79827738755043053629e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(7,1.79827738755965542798e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"dc814cd2b2f0f700e374","finish":"stop","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":null,"content":"Hello."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(7,1.79827738755991625783e+09,3,'run_ended','{"status":"completed","steps":1}',NULL,NULL,NULL,1);
INSERT INTO "entries" VALUES(7,1.79827738757433748246e+09,4,'run_started','{"run":"run_2745ee4acf6eae890573"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(7,1.79827738757433748246e+09,5,'user','{}','{"role":"user","content":"A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. A paste. "}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(7,1.79827738758671045304e+09,6,'run_ended','{"status":"failed","code":"context_overflow","detail":"It sent an error with status 400. too large for model with 32768 maximum context length","steps":0}',NULL,NULL,'context_overflow',0);
INSERT INTO "entries" VALUES(8,1.79827738759688901906e+09,0,'run_started','{"run":"run_d7ac2709854e5988c2fe"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738759688901906e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738760608434672e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"429a068229dee6f35e3b","rules":1,"hash":"d761d6bbba85938364b5","finish":"tool_calls","usage":[100,10,4],"seconds":0.002}','{"role":"assistant","tool_calls":[{"id":"id0000011","type":"function","function":{"name":"select_tool_group","arguments":"{\"group\": \"money\"}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738760645842552e+09,3,'call_started','{"call":0,"tool":"select_tool_group","effect":"read"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738761064434046e+09,4,'tool','{"call":0,"tool":"select_tool_group","outcome":"ok","ran":"yes","seconds":0.0,"effect":"read","fingerprint":"8b04b393c4a99435ac6e","group":"money"}','{"role":"tool","tool_call_id":"id0000011","name":"select_tool_group","content":"{\"group\":\"money\",\"tools\":[\"refund\"]}"}','select_tool_group',NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738761740803718e+09,5,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"429a068229dee6f35e3b","group":"money","rules":1,"hash":"94be1966efbe2e9c6746","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}','{"role":"assistant","tool_calls":[{"id":"id0000012","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"routed\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738761991572386e+09,6,'call_started','{"call":0,"tool":"refund","effect":"write","fingerprint":"11c2288201b359ac55a9","arguments":{"order_id":"routed","amount":"10.5","reason":"none"}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738762457132342e+09,7,'tool','{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"11c2288201b359ac55a9"}','{"role":"tool","tool_call_id":"id0000012","name":"refund","content":"{\"refunded\":\"10.5\"}"}','refund',NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738763308763499e+09,8,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"429a068229dee6f35e3b","group":"money","rules":1,"hash":"30407f851a420588c1bd","finish":"stop","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":null,"content":"Done."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(8,1.79827738763329243653e+09,9,'run_ended','{"status":"completed","steps":3}',NULL,NULL,NULL,3);
INSERT INTO "entries" VALUES(9,1.79827738764611268044e+09,0,'run_started','{"run":"run_a9a58d084479bc187901"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(9,1.79827738764611268044e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(9,1.7982773876545348167e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"7ebe4693ca56ecfeb47f","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}','{"role":"assistant","tool_calls":[{"id":"id0000013","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"waits_for_user\", \"amount\": 60}"}},{"id":"id0000014","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(9,1.79827738765718102452e+09,3,'approval_requested','{"call":0,"tool":"refund","arguments":{"order_id":"waits_for_user","amount":"60","reason":"none"},"fingerprint":"77d5a2a8c38a0cedf63f","approver":"user","expires_at":4951877387.657176}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(10,1.79827738766817355159e+09,0,'run_started','{"run":"run_cff2302af4d08742d970"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(10,1.79827738766817355159e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(10,1.79827738767671704289e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"31f19c96b9c620f0be58","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}','{"role":"assistant","tool_calls":[{"id":"id0000015","type":"function","function":{"name":"read_order","arguments":"{\"order_id\": \"A1\"}"}},{"id":"id0000016","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"waits_for_staff\", \"amount\": 149.9}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(10,1.79827738767725038527e+09,3,'call_started','{"call":0,"tool":"read_order","effect":"read"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(10,1798277387.68204,4,'tool','{"call":0,"tool":"read_order","outcome":"ok","ran":"yes","seconds":0.0,"effect":"read","fingerprint":"026cf5a05a9fb645d857"}','{"role":"tool","tool_call_id":"id0000015","name":"read_order","content":"{\"order_id\":\"A1\",\"status\":\"paid\"}"}','read_order',NULL,NULL);
INSERT INTO "entries" VALUES(10,1.79827738768473958975e+09,5,'approval_requested','{"call":1,"tool":"refund","arguments":{"order_id":"waits_for_staff","amount":"149.9","reason":"none"},"fingerprint":"2ab36f647563691a8698","approver":"staff","expires_at":4951877387.684735}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738769561648376e+09,0,'run_started','{"run":"run_e0cb84ef4c1f2d6e1580"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738769561648376e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738770681309701e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"e1073f1ca90294b4fbc2","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":[{"id":"id0000017","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"approved\", \"amount\": 200}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738771000123028e+09,3,'approval_requested','{"call":0,"tool":"refund","arguments":{"order_id":"approved","amount":"200","reason":"none"},"fingerprint":"8c01ccb2b8c4dd3fc573","approver":"staff","expires_at":4951877387.709996}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738772566127775e+09,4,'approval_decided','{"approval":3,"approve":true,"by":"support-desk","key_id":"key_eb5e64e9947c2223"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.7982773877356219292e+09,5,'call_started','{"call":0,"tool":"refund","effect":"write","fingerprint":"8c01ccb2b8c4dd3fc573","arguments":{"order_id":"approved","amount":"200","reason":"none"}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738774134349825e+09,6,'tool','{"call":0,"tool":"refund","outcome":"ok","ran":"yes","seconds":0.001,"effect":"write","fingerprint":"8c01ccb2b8c4dd3fc573"}','{"role":"tool","tool_call_id":"id0000017","name":"refund","content":"{\"refunded\":\"200\"}"}','refund',NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738774987101562e+09,7,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"423bb77fb03b78cdca29","finish":"stop","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":null,"content":"Done."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(11,1.79827738775012707715e+09,8,'run_ended','{"status":"completed","steps":2}',NULL,NULL,NULL,2);
INSERT INTO "entries" VALUES(12,1.79827738776377105706e+09,0,'run_started','{"run":"run_c25e396fe84cb9a00ecf"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(12,1.79827738776377105706e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(12,1.79827738777285623555e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"33ae14110ef8ee50b1b0","finish":"tool_calls","usage":[100,10,4],"seconds":0.003}','{"role":"assistant","tool_calls":[{"id":"id0000018","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"cancelled\", \"amount\": 200}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(12,1.79827738777694058416e+09,3,'approval_requested','{"call":0,"tool":"refund","arguments":{"order_id":"cancelled","amount":"200","reason":"none"},"fingerprint":"57a6ad4fab179d357601","approver":"staff","expires_at":4951877387.776936}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(12,1.79827738783237791059e+09,4,'tool','{"call":0,"tool":"refund","outcome":"cancelled"}','{"role":"tool","tool_call_id":"id0000018","name":"refund","content":"{\"error\":\"cancelled\",\"message\":\"Not run: the run ended first. Call again if it is needed.\"}"}','refund','cancelled',NULL);
INSERT INTO "entries" VALUES(12,1.79827738783255338663e+09,5,'run_ended','{"status":"cancelled","steps":1}',NULL,NULL,NULL,1);
INSERT INTO "entries" VALUES(13,1.79827738784948205951e+09,0,'run_started','{"run":"run_5e8777bfd7802863ed94"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(13,1.79827738784948205951e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(13,1798277387.86783,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"f20433c82d3b179983f6","finish":"tool_calls","usage":[100,10,4],"seconds":0.007}','{"role":"assistant","tool_calls":[{"id":"id0000019","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"lost\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(13,1.79827738787060356141e+09,3,'call_started','{"call":0,"tool":"refund","effect":"write","fingerprint":"6d651bd48f4f5f6ff1c1","arguments":{"order_id":"lost","amount":"10.5","reason":"none"}}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(13,1.7982773878791127205e+09,4,'tool','{"call":0,"tool":"refund","outcome":"outcome_unknown","ran":"unknown","seconds":0.004,"effect":"write","fingerprint":"6d651bd48f4f5f6ff1c1","arguments":{"order_id":"lost","amount":"10.5","reason":"none"},"key":"7f68f697dee9707742e488c2de8d3657"}','{"role":"tool","tool_call_id":"id0000019","name":"refund","content":"{\"error\":\"outcome_unknown\",\"message\":\"The call was cut off and may have taken effect. Do not try again. Say that staff will check it.\"}"}','refund','outcome_unknown',NULL);
INSERT INTO "entries" VALUES(13,1.79827738788809108737e+09,5,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"df732cdc58e96077bbd7","finish":"stop","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":null,"content":"Done."}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(13,1.79827738788828063011e+09,6,'run_ended','{"status":"completed","steps":2}',NULL,NULL,NULL,2);
INSERT INTO "entries" VALUES(14,1.79827738947871375082e+09,0,'run_started','{"run":"run_645a17993a0ef7ad596b"}',NULL,NULL,NULL,NULL);
INSERT INTO "entries" VALUES(14,1.79827738947871375082e+09,1,'user','{}','{"role":"user","content":"Hello"}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(14,1.7982773894879095554e+09,2,'assistant','{"provider":"mistral","model":"small-2603","snapshot":"7f90637baa7d5353bf6c","rules":1,"hash":"fe829cca879588b79120","finish":"tool_calls","usage":[100,10,4],"seconds":0.004}','{"role":"assistant","tool_calls":[{"id":"id0000020","type":"function","function":{"name":"refund","arguments":"{\"order_id\": \"fatal\", \"amount\": 10.5}"}}],"content":""}',NULL,NULL,NULL);
INSERT INTO "entries" VALUES(14,1.79827738949333739283e+09,3,'call_started','{"call":0,"tool":"refund","effect":"write","fingerprint":"407afaaa6dd9e5cd8ace","arguments":{"order_id":"fatal","amount":"10.5","reason":"none"}}',NULL,NULL,NULL,NULL);
CREATE TABLE keys (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(tenant) REFERENCES tenants (id), 
	UNIQUE (hash)
);
INSERT INTO "keys" VALUES('key_eb5e64e9947c2223','acme','fb9d7dba2bb716d03359d3e9053ea8309031b73f90a71b2acd32a47367e241cd',1.79827738713484287262e+09);
INSERT INTO "keys" VALUES('key_69245a9a812aa5ba','globex','83fd1d573d2432fb1af57a64458021b0049acb9f35c4376dc30e6c2bf44814b3',1.79827738947010493282e+09);
CREATE TABLE receipts (
	id TEXT NOT NULL, 
	request TEXT NOT NULL, 
	conversation_id TEXT, 
	seq INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE SET NULL
);
INSERT INTO "receipts" VALUES('529baec9ec166818072743599c5efb24','5b8aa6ef18b4754389fa4a1ef0dbcf4b','conv_ad675fd37faabfe714af',0,1.79827738715598726276e+09);
INSERT INTO "receipts" VALUES('230cc8362ed4aa63951515d44742cb7d','a63878a230d3395ea1e38671cba4d39e','conv_b9963b229b075a96f13f',0,1.79827738723701691624e+09);
INSERT INTO "receipts" VALUES('4353ba21b8bece6b753d204419c53ed9','107d3c8b1ae0870349ae7f214f102db6','conv_9455cb7b9ad4d8d0fdd2',0,1.79827738732400083544e+09);
INSERT INTO "receipts" VALUES('8e2c4554699de256e11283ecc075d542','9dc7d38c5783bc15b9ce2a69572e24c0','conv_5549815b88d880f2b38d',0,1.79827738734898567203e+09);
INSERT INTO "receipts" VALUES('5f41687fe1401dd47f1639da73a716a0','0c30c957789c1c728fe63881493dec3a','conv_36f7ddf7ab0f48899c73',0,1.79827738743798136713e+09);
INSERT INTO "receipts" VALUES('94bfca6232ec5bbcee9d8cdf1745411f','14a2d0608a9ad273fa6a74cc229ea5b5','conv_df9531f9eb9b73660766',0,1.79827738746200060842e+09);
INSERT INTO "receipts" VALUES('ab4f515692443657b2afb17bc869ff1d','a43d3843ca2930d70bad201b699de5d9','conv_d451f04880a58baa4f81',0,1.79827738755300784107e+09);
INSERT INTO "receipts" VALUES('7b69dad2a15e33e2ce81e1537ed8d898','7aa89f64c67614db7d34c965309fbd51','conv_7c1ae427368110de9723',0,1.79827738759899425505e+09);
INSERT INTO "receipts" VALUES('e9b1bce7d75294f305b476fb4782db76','23801a1a27a04d25b04554181d7836a7','conv_24b3884c4e94bcd5d906',0,1.79827738764900422097e+09);
INSERT INTO "receipts" VALUES('8c94e24ef97004b173171b4de16f06c1','9c9c891e50dda04a38c372eb7bf42434','conv_eb54b3ff581e1fc8f9bb',0,1.79827738767101168639e+09);
INSERT INTO "receipts" VALUES('bcebca80ef20ae937f48dd541a28204e','992cf83cb40c55d09ca13764f423e4dd','conv_499f05540a84940cd9b0',0,1.79827738770001983644e+09);
INSERT INTO "receipts" VALUES('74e2a823e1bdc20e7fc8d5df698d745d','5e73226c00aa26b9a7b01bec048db164','conv_ce1118ee8b961b7a3cfb',0,1.79827738776700782772e+09);
INSERT INTO "receipts" VALUES('4cc54cce58221026343f86e134fb0dab','3ae8cd94ab9c717abdaa0cfc2bb83891','conv_4d331c45054c2056c9c6',0,1.79827738785499787336e+09);
CREATE TABLE snapshots (
	id TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "snapshots" VALUES('7f90637baa7d5353bf6c','{"instructions":"Be brief.","settings":{},"parallel_tool_calls":true,"tools":[{"type":"function","function":{"name":"read_order","description":"Looks an order up.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"}},"required":["order_id"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Refunds an order.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"},"amount":{"anyOf":[{"type":"number"},{"type":"string"}]},"reason":{"default":"none","type":"string"}},"required":["order_id","amount"],"type":"object"}}}],"groups":null}');
INSERT INTO "snapshots" VALUES('429a068229dee6f35e3b','{"instructions":"Be brief.","settings":{},"parallel_tool_calls":true,"tools":[{"type":"function","function":{"name":"read_order","description":"Looks an order up.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"}},"required":["order_id"],"type":"object"}}},{"type":"function","function":{"name":"refund","description":"Refunds an order.","parameters":{"additionalProperties":false,"properties":{"order_id":{"type":"string"},"amount":{"anyOf":[{"type":"number"},{"type":"string"}]},"reason":{"default":"none","type":"string"}},"required":["order_id","amount"],"type":"object"}}},{"type":"function","function":{"name":"select_tool_group","description":"Use when you need a tool that you do not have now: it gives you one group''s tools from your next step on. Not for greetings or for what you can answer already. The groups:\n- orders: read_order\n- money: refund","parameters":{"type":"object","properties":{"group":{"type":"string","enum":["orders","money"],"description":"The group that holds the tool you need"}},"required":["group"],"additionalProperties":false}}}],"groups":{"orders":["read_order"],"money":["refund"]}}');
CREATE TABLE starts (
	tenant TEXT NOT NULL, 
	at DOUBLE NOT NULL
);
CREATE TABLE tenants (
	id TEXT NOT NULL, 
	profile TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "tenants" VALUES('acme','{"agents":["*"],"tools":["*"],"context":{},"limits":{}}');
INSERT INTO "tenants" VALUES('globex','{"agents":["*"],"tools":["*"],"context":{},"limits":{}}');
CREATE TABLE usage (
	tenant TEXT NOT NULL, 
	day TEXT NOT NULL, 
	shard INTEGER NOT NULL, 
	runs BIGINT NOT NULL, 
	prompt_tokens BIGINT NOT NULL, 
	completion_tokens BIGINT NOT NULL, 
	cached_tokens BIGINT NOT NULL, 
	PRIMARY KEY (tenant, day, shard)
);
INSERT INTO "usage" VALUES('acme','2026-12-26',1,15,2800,280,112);
CREATE INDEX conversations_by_status ON conversations (status, tenant, created_at);
CREATE INDEX conversations_by_tenant ON conversations (tenant, created_at);
CREATE INDEX conversations_by_user ON conversations (tenant, user_id, created_at);
CREATE INDEX conversations_by_wake ON conversations (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX starts_by_tenant ON starts (tenant, at);
CREATE INDEX effects_by_conversation ON effects (conversation_id);
CREATE INDEX effects_by_state ON effects (tenant, state, created_at);
CREATE INDEX entries_by_code ON entries (code) WHERE code IS NOT NULL;
CREATE INDEX receipts_by_age ON receipts (created_at);
CREATE INDEX receipts_by_conversation ON receipts (conversation_id);
COMMIT;
