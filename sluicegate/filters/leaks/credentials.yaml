# The formats of credentials. A format's name is the rule of its findings.
#
#   prefix, value, suffix  regular expressions, in the syntax that RE2 and Python share. The value is the secret
#                          part. <<name>> stands for a term. A credential starts at the start of a word.
#   checksum               the name of a function in credentials.py
#   request_only           Looking for it in an answer would delay or cut ordinary text, so it is recognised only
#                          in the system prompt, whose secrets are then followed by value, and in stored text.
#   catch, near_miss       What tests check that it finds and passes. They fill <alphabet:length> with random
#                          characters, so that no secret scanner takes this file for a leak.
#
# Where two formats match the same text, the earlier one names it.

terms:
  alnum: '[A-Za-z0-9]'
  key: '[A-Za-z0-9_-]'
  base64: '[A-Za-z0-9+/]'
  hex: '[0-9A-Fa-f]'
  upper: '[A-Z0-9]'
  lower: '[a-z0-9]'
  uuid: '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}'
  pem: '[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----'

# Services whose keys have no format of their own. Their names count as labels, as in ALGOLIA_ADMIN=...
services: >-
  adafruit airtable algolia asana beamer bitbucket bittrex cloudflare codecov cohere coinbase confluent contentful
  contribsys datadog discord droneci dropbox etsy facebook fastly finicity finnhub flickr freshbooks gitter heroku
  hubspot intercom jfrog kraken kucoin launchdarkly linkedin looker mailgun mattermost meraki messagebird mistral
  netlify newrelic nytimes okta plaid rapidapi sendbird sentry snyk sonar squarespace sumologic travis twilio twitch
  twitter zendesk

formats:
  # Model providers
  anthropic_key:
    prefix: 'sk-ant-(?:[a-z]{3,5}\d\d-)?'
    value: '<<key>>{20,}'
    catch: 'sk-ant-api03-<key:93>AA'
    near_miss: 'sk-ant-api03-your-key-goes-right-here'
  openrouter_key:
    prefix: 'sk-or-v1-'
    value: '<<hex>>{64}'
    catch: 'sk-or-v1-<hex:64>'
    near_miss: 'sk-or-v1-<hex:4>'
  openai_key:
    prefix: 'sk-(?:proj-|svcacct-|admin-)?'
    value: '<<key>>{20,}'
    catch: 'sk-proj-<key:156>'
    near_miss: 'sk-learn-and-other-machine-learning-tools'
  bedrock_key:
    prefix: 'ABSK|bedrock-api-key-'
    value: '<<base64>>{28,}=*'
    catch: 'ABSK<base64:128>'
    near_miss: 'ABSK<base64:4>'
  groq_key:
    prefix: 'gsk_'
    value: '<<alnum>>{26,}'
    catch: 'gsk_<alnum:52>'
    near_miss: 'gsk_render_node_get_bounds_for_widget'
  xai_key:
    prefix: 'xai-'
    value: '<<alnum>>{26,}'
    catch: 'xai-<alnum:80>'
    near_miss: 'xai-methods-for-deep-neural-networks'
  perplexity_key:
    prefix: 'pplx-'
    value: '<<alnum>>{26,}'
    catch: 'pplx-<alnum:48>'
    near_miss: 'pplx-7b-online'
  replicate_token:
    prefix: 'r8_'
    value: '<<key>>{26,}'
    catch: 'r8_<alnum:37>'
    near_miss: 'r8_<alnum:4>'
  huggingface_token:
    prefix: 'hf_|api_org_'
    value: '<<alnum>>{30,}'
    catch: 'hf_<alnum:34>'
    near_miss: 'hf_hub_download'
  cerebras_key:
    prefix: 'csk-'
    value: '<<lower>>{48}'
    catch: 'csk-<lower:48>'
    near_miss: 'csk-<lower:4>'
  nvidia_key:
    prefix: 'nvapi-'
    value: '<<key>>{60,}'
    catch: 'nvapi-<key:64>'
    near_miss: 'nvapi-<key:4>'
  together_key:
    prefix: 'tgp_v1_'
    value: '<<key>>{43}'
    catch: 'tgp_v1_<key:43>'
    near_miss: 'tgp_v1_<key:4>'
  anyscale_key:
    prefix: 'esecret_'
    value: '<<alnum>>{26,}'
    catch: 'esecret_<lower:26>'
    near_miss: 'esecret_<lower:4>'
  langsmith_key:
    prefix: 'lsv2_(?:pt|sk)_'
    value: '<<hex>>{32}_<<hex>>{10}'
    catch: 'lsv2_pt_<hex:32>_<hex:10>'
    near_miss: 'lsv2_pt_<hex:4>_<hex:4>'
  pinecone_key:
    prefix: 'pcsk_'
    value: '\w{60,}'
    catch: 'pcsk_<alnum:6>_<alnum:63>'
    near_miss: 'pcsk_<alnum:4>_<alnum:4>'
  tavily_key:
    prefix: 'tvly-(?:dev-|prod-)?'
    value: '<<alnum>>{32,}'
    catch: 'tvly-dev-<alnum:32>'
    near_miss: 'tvly-dev-<alnum:4>'
  jina_key:
    prefix: 'jina_'
    value: '<<hex>>{32}<<key>>{28}'
    catch: 'jina_<hex:32><key:28>'
    near_miss: 'jina_embeddings_v3'
  wandb_key:
    prefix: 'wandb_v1_'
    value: '\w{60,}'
    catch: 'wandb_v1_<alnum:77>'
    near_miss: 'wandb_v1_<alnum:4>'

  # Clouds and hosting
  aws_access_key:
    prefix: 'A(?:KIA|SIA|BIA|CCA|3T[A-Z0-9])'
    value: '<<upper>>{16}'
    suffix: '(?:\b|_)'
    catch: 'AKIA<upper:16>'
    near_miss: 'AKIA<upper:9>EXAMPLE'
  aws_secret_key:
    prefix: '(?i:(?:aws_?)?secret_?access_?key)["'' :=]{1,6}'
    value: '<<base64>>{40}'
    catch: 'aws_secret_access_key = <base64:40>'
    near_miss: 'aws_secret_access_key = os.environ'
  aws_session_token:
    prefix: 'IQoJb3JpZ2luX2Vj|FwoGZXIvYXdzE'
    value: '<<base64>>{100,}=*'
    catch: 'IQoJb3JpZ2luX2Vj<base64:400>'
    near_miss: 'IQoJb3JpZ2luX2Vj<base64:4>'
  aws_appsync_key:
    prefix: 'da2-'
    value: '<<lower>>{26}'
    catch: 'da2-<lower:26>'
    near_miss: 'da2-<lower:4>'
  amazon_mws_token:
    prefix: 'amzn\.mws\.'
    value: '<<uuid>>'
    catch: 'amzn.mws.<uuid>'
    near_miss: 'amzn.mws.<hex:8>'
  azure_storage_key:
    prefix: 'AccountKey='
    value: '<<base64>>{86}=='
    catch: 'AccountKey=<base64:86>=='
    near_miss: 'AccountKey=<base64:4>=='
  azure_shared_access_key:
    prefix: 'SharedAccessKey='
    value: '<<base64>>{43}='
    catch: 'SharedAccessKey=<base64:43>='
    near_miss: 'SharedAccessKeyName=RootManageSharedAccessKey'
  azure_sas_signature:
    prefix: 'sig='
    value: '[A-Za-z0-9%]{43,}%3[Dd]'
    request_only: true
    catch: 'sig=<alnum:43>%3D'
    near_miss: 'sig=<alnum:4>%3D'
  azure_service_key:
    value: '<<alnum>>{52}JQQJ9[9DH]<<alnum>>{18,30}'
    request_only: true
    catch: '<alnum:52>JQQJ99<alnum:26>'
    near_miss: '<alnum:84>'
  entra_secret:
    value: '[\w~.-]{3}\dQ~[\w~.-]{30,33}[\w~-]'
    request_only: true
    catch: '<alnum:3>8Q~<alnum:34>'
    near_miss: '<alnum:3>8Q~<alnum:4>'
  google_key:
    prefix: 'AIza|GOCSPX-|ya29\.(?:c\.)?'
    value: '<<key>>{28,}'
    catch: 'AIza<key:35>'
    near_miss: 'AIza<key:4>'
  google_refresh_token:
    prefix: '1//0'
    value: '<<key>>{40,}'
    request_only: true
    catch: '1//0<key:99>'
    near_miss: '1//0<key:4>'
  firebase_server_key:
    prefix: 'AAAA<<key>>{7}:APA91b'
    value: '<<key>>{100,}'
    catch: 'AAAA<key:7>:APA91b<key:134>'
    near_miss: 'AAAA<key:4>:APA91b<key:4>'
  alibaba_access_key:
    prefix: 'LTAI'
    value: '<<alnum>>{12,20}'
    suffix: '(?:\b|_)'
    catch: 'LTAI<alnum:20>'
    near_miss: 'LTAI<alnum:4>'
  tencent_secret_id:
    prefix: 'AKID'
    value: '<<alnum>>{32}'
    catch: 'AKID<alnum:32>'
    near_miss: 'AKID<alnum:4>'
  yandex_key:
    prefix: 'AQVN'
    value: '<<key>>{35,38}'
    catch: 'AQVN<key:36>'
    near_miss: 'AQVN<key:4>'
  yandex_storage_key:
    prefix: 'YC'
    value: '<<key>>{38}'
    suffix: '(?:\b|_)'
    request_only: true
    catch: 'YC<alnum:38>'
    near_miss: 'YC<alnum:4>'
  yandex_iam_token:
    prefix: 't1\.'
    value: '<<key>>+=*\.<<key>>{86}=*'
    request_only: true
    catch: 't1.<key:100>.<key:86>'
    near_miss: 't1.customer_id'
  digitalocean_token:
    prefix: 'do[opr]_v1_'
    value: '<<hex>>{64}'
    catch: 'dop_v1_<hex:64>'
    near_miss: 'dop_v1_<hex:4>'
  cloudflare_origin_key:
    prefix: 'v1\.0-'
    value: '<<hex>>{24}-<<hex>>{146}'
    catch: 'v1.0-<hex:24>-<hex:146>'
    near_miss: 'v1.0-beta'
  heroku_key:
    prefix: 'HRKU-'
    value: '<<key>>{36,}'
    catch: 'HRKU-AA<key:58>'
    near_miss: 'HRKU-AA<key:4>'
  fly_token:
    prefix: 'f(?:o1|m1[ar]|m2)_'
    value: '[\w+/-]{43,}=*'
    catch: 'fm2_<base64:160>'
    near_miss: 'fm2_<base64:4>'
  netlify_token:
    prefix: 'nf[pcoub]_'
    value: '<<alnum>>{36}'
    catch: 'nfp_<alnum:36>'
    near_miss: 'nfp_<alnum:4>'
  render_key:
    prefix: 'rnd_'
    value: '<<alnum>>{28}'
    catch: 'rnd_<alnum:28>'
    near_miss: 'rnd_forest_classifier'
  scalingo_token:
    prefix: 'tk-us-'
    value: '<<key>>{48}'
    catch: 'tk-us-<key:48>'
    near_miss: 'tk-us-<key:4>'
  openshift_token:
    prefix: 'sha256~'
    value: '<<key>>{43}'
    catch: 'sha256~<key:43>'
    near_miss: 'sha256~<key:4>'
  tailscale_key:
    prefix: 'tskey-[a-z]{3,7}-'
    value: '<<alnum>>{8,}-<<alnum>>{20,}'
    catch: 'tskey-auth-<alnum:17>-<alnum:33>'
    near_miss: 'tskey-auth-<alnum:4>-<alnum:4>'
  defined_networking_key:
    prefix: 'dnkey-'
    value: '<<key>>{26}-<<key>>{52}'
    catch: 'dnkey-<upper:26>-<upper:52>'
    near_miss: 'dnkey-<upper:4>-<upper:4>'
  settlemint_token:
    prefix: 'sm_[aps]at_'
    value: '<<alnum>>{16,}'
    catch: 'sm_pat_<alnum:16>'
    near_miss: 'sm_pat_<alnum:4>'

  # Source control, packages and builds
  github_token:
    prefix: 'gh[pousr]_|github_pat_'
    value: '\w{30,}'
    checksum: crc32_base62
    catch: 'ghp_<alnum:30><crc32_base62>'
    near_miss: 'ghp_YOUR_PERSONAL_ACCESS_TOKEN_0000000000'
  gitlab_token:
    prefix: 'glpat-'
    value: '<<key>>{20,}(?:\.(?:\d\d\.)?<<lower>>{9})?'
    catch: 'glpat-<key:20>'
    near_miss: 'glpat-<key:4>'
  gitlab_runner_token:
    prefix: 'glrtr?-|GR1348941'
    value: '<<key>>{20,}(?:\.(?:\d\d\.)?<<lower>>{9})?'
    catch: 'glrt-<key:20>'
    near_miss: 'glrt-<key:4>'
  gitlab_deploy_token:
    prefix: 'gldt-'
    value: '<<key>>{20,}'
    catch: 'gldt-<key:20>'
    near_miss: 'gldt-<key:4>'
  gitlab_job_token:
    prefix: 'glcbt-'
    value: '<<key>>{22,}'
    catch: 'glcbt-64_<key:20>'
    near_miss: 'glcbt-64_<key:4>'
  gitlab_trigger_token:
    prefix: 'glptt-'
    value: '<<key>>{20,}'
    catch: 'glptt-<hex:40>'
    near_miss: 'glptt-<hex:4>'
  gitlab_agent_token:
    prefix: 'glagent-'
    value: '<<key>>{50,}'
    catch: 'glagent-<key:50>'
    near_miss: 'glagent-<key:4>'
  gitlab_oauth_secret:
    prefix: 'gloas-'
    value: '<<key>>{64}'
    catch: 'gloas-<hex:64>'
    near_miss: 'gloas-<hex:4>'
  gitlab_service_token:
    prefix: 'gl(?:ffct|ft|imt|soat)-'
    value: '<<key>>{20,}'
    catch: 'glsoat-<key:20>'
    near_miss: 'glsoat-<key:4>'
  gitlab_session:
    prefix: 'gitlab_session='
    value: '<<lower>>{32}'
    catch: '_gitlab_session=<hex:32>'
    near_miss: '_gitlab_session=<hex:4>'
  atlassian_token:
    prefix: 'AT[AC]TT3'
    value: '[\w=-]{100,}'
    catch: 'ATATT3<key:177>=<upper:8>'
    near_miss: 'ATATT3<key:4>=<upper:4>'
  bitbucket_password:
    prefix: 'ATBB'
    value: '<<alnum>>{28,}'
    catch: 'ATBB<alnum:32>'
    near_miss: 'ATBB<alnum:4>'
  sourcegraph_token:
    prefix: 'sgp_(?:local_)?'
    value: '(?:<<hex>>{16}_)?<<hex>>{40}'
    catch: 'sgp_<hex:16>_<hex:40>'
    near_miss: 'sgp_<hex:4>_<hex:4>'
  npm_token:
    prefix: 'npm_'
    value: '<<alnum>>{36,}'
    checksum: crc32_base62
    catch: 'npm_<alnum:30><crc32_base62>'
    near_miss: 'npm_config_registry'
  pypi_token:
    prefix: 'pypi-AgE(?:IcHlwaS5vcmc)?'
    value: '<<key>>{50,}'
    catch: 'pypi-AgEIcHlwaS5vcmc<key:150>'
    near_miss: 'pypi-AgEIcHlwaS5vcmc<key:4>'
  rubygems_key:
    prefix: 'rubygems_'
    value: '<<hex>>{48}'
    catch: 'rubygems_<hex:48>'
    near_miss: 'rubygems_mfa_required'
  nuget_key:
    prefix: 'oy2'
    value: '<<lower>>{43}'
    catch: 'oy2<lower:43>'
    near_miss: 'oy2<lower:4>'
  crates_token:
    prefix: 'cio'
    value: '<<alnum>>{32}'
    suffix: '(?:\b|_)'
    request_only: true
    catch: 'cio<alnum:32>'
    near_miss: 'cio<alnum:4>'
  clojars_token:
    prefix: 'CLOJARS_'
    value: '<<alnum>>{60}'
    catch: 'CLOJARS_<hex:60>'
    near_miss: 'CLOJARS_USERNAME'
  docker_token:
    prefix: 'dckr_[po]at_'
    value: '<<key>>{26,}'
    catch: 'dckr_pat_<key:27>'
    near_miss: 'dckr_pat_<key:4>'
  docker_swarm_token:
    prefix: 'SWMTKN-1-'
    value: '<<lower>>{40,}-<<lower>>{20,}'
    catch: 'SWMTKN-1-<lower:50>-<lower:25>'
    near_miss: 'SWMTKN-1-<lower:4>-<lower:4>'
  artifactory_key:
    prefix: 'AKCp'
    value: '<<alnum>>{69}'
    catch: 'AKCp<alnum:69>'
    near_miss: 'AKCp<alnum:4>'
  artifactory_token:
    prefix: 'cmVmd(?:GtuOjAxOj)?'
    value: '<<alnum>>{50,}'
    catch: 'cmVmdGtuOjAxOj<alnum:50>'
    near_miss: 'cmVmdGtuOjAxOj<alnum:4>'
  circleci_token:
    prefix: 'CCIP(?:AT|RJ)_'
    value: '<<alnum>>{22}_<<hex>>{40}'
    catch: 'CCIPAT_<alnum:22>_<hex:40>'
    near_miss: 'CCIPAT_<alnum:4>_<hex:4>'
  buildkite_token:
    prefix: 'bkua_'
    value: '<<hex>>{40}'
    catch: 'bkua_<hex:40>'
    near_miss: 'bkua_<hex:4>'
  harness_token:
    prefix: '[ps]at\.'
    value: '<<key>>{22}\.<<alnum>>{24}\.<<alnum>>{20}'
    request_only: true
    catch: 'pat.<key:22>.<hex:24>.<alnum:20>'
    near_miss: 'pat.<key:4>.<hex:4>.<alnum:4>'
  octopus_key:
    prefix: 'API-'
    value: '<<upper>>{26,}'
    request_only: true
    catch: 'API-<upper:26>'
    near_miss: 'API-REFERENCE'
  sonar_token:
    prefix: 'sq[uap]_'
    value: '<<hex>>{40}'
    catch: 'squ_<hex:40>'
    near_miss: 'squ_<hex:4>'
  terraform_token:
    value: '<<alnum>>{14}\.atlasv1\.<<key>>{60,}'
    request_only: true
    catch: '<alnum:14>.atlasv1.<alnum:67>'
    near_miss: '<alnum:4>.atlasv1.<alnum:4>'
  pulumi_token:
    prefix: 'pul-'
    value: '<<hex>>{40}'
    catch: 'pul-<hex:40>'
    near_miss: 'pul-<hex:4>'
  infracost_key:
    prefix: 'ico-'
    value: '<<alnum>>{32}'
    catch: 'ico-<alnum:32>'
    near_miss: 'ico-arrow-left'
  postman_key:
    prefix: 'PMAK-'
    value: '<<hex>>{24}-<<hex>>{34}'
    catch: 'PMAK-<hex:24>-<hex:34>'
    near_miss: 'PMAK-<hex:4>-<hex:4>'
  readme_key:
    prefix: 'rdme_'
    value: '<<lower>>{70}'
    catch: 'rdme_<lower:70>'
    near_miss: 'rdme_<lower:4>'

  # Secret stores and encryption
  private_key:
    prefix: '-----BEGIN <<pem>>(?:[\s>"'']|\\[nr]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]+)*'
    value: '<<base64>>{32}(?:[A-Za-z0-9+/=\s>"'']|\\[nr])*(?:\.\.\.)?'
    suffix: '(?:-----END <<pem>>)?'
    catch: '-----BEGIN <upper:2> PRIVATE KEY----- <base64:64> <base64:64> -----END <upper:2> PRIVATE KEY-----'
    near_miss: '-----BEGIN PUBLIC KEY----- <base64:64> -----END PUBLIC KEY-----'
  age_key:
    prefix: 'AGE-SECRET-KEY-1'
    value: '<<upper>>{58}'
    checksum: bech32
    catch: 'AGE-SECRET-KEY-1<bech32_digits:52><bech32>'
    near_miss: 'AGE-SECRET-KEY-1<bech32_digits:4>'
  putty_private_key:
    prefix: 'Private-Lines: \d+\s+'
    value: '<<base64>>{40,}=*(?:\s+<<base64>>{40,}=*)*'
    catch: 'Private-Lines: 1 <base64:48>'
    near_miss: 'Private-Lines: 1 <base64:4>'
  jwt:
    value: 'eyJ<<key>>{8,}\.<<key>>{8,}\.<<key>>{16,}'
    request_only: true
    catch: 'eyJ<key:33>.eyJ<key:60>.<key:43>'
    near_miss: 'eyJ<key:33>'
  vault_token:
    prefix: 'hv[sbr]\.'
    value: '<<key>>{24,}'
    catch: 'hvs.<key:95>'
    near_miss: 'hvs.<key:4>'
  doppler_token:
    prefix: 'dp\.(?:pt|ct|sa|scim|audit|st(?:\.[a-z0-9_-]{2,35})?)\.'
    value: '<<alnum>>{40,44}'
    catch: 'dp.pt.<alnum:43>'
    near_miss: 'dp.pt.<alnum:4>'
  onepassword_key:
    prefix: 'A3-'
    value: '<<upper>>{6}-<<upper>>{6}-?<<upper>>{5}(?:-<<upper>>{5}){3}'
    catch: 'A3-<upper:6>-<upper:11>-<upper:5>-<upper:5>-<upper:5>'
    near_miss: 'A3-sized'
  onepassword_token:
    prefix: 'ops_eyJ'
    value: '[\w+/-]{200,}=*'
    catch: 'ops_eyJ<base64:600>'
    near_miss: 'ops_eyJ<base64:4>'
  authress_key:
    prefix: '(?:sc|ext|scauth|authress)_'
    value: '<<alnum>>{5,30}\.<<alnum>>{4,6}\.acc[_-]<<key>>{10,32}\.[\w+/=-]{30,}'
    request_only: true
    catch: 'sc_<alnum:16>.<alnum:4>.acc_<lower:12>.<base64:64>'
    near_miss: 'sc_client.account'

  # Data
  database_url:
    prefix: '(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql)(?:\+[a-z0-9]+)?://[^\s:@/]{0,64}:'
    value: '[^\s@/]{8,128}'
    suffix: '@'
    catch: 'postgresql://app:<alnum:18>@'
    near_miss: 'postgresql://app:app_dev_pw@db'
  url_password:
    prefix: '[a-z][a-z0-9+]{1,20}://[^\s:@/]{0,64}:'
    value: '[^\s@/]{6,128}'
    suffix: '@'
    request_only: true
    catch: 'https://deploy:<alnum:20>@'
    near_miss: 'https://example.com:8443/a@b'
  databricks_token:
    prefix: 'd(?:api|ose)'
    value: '<<hex>>{32}(?:-\d)?'
    catch: 'dapi<hex:32>'
    near_miss: 'dapi<hex:4>'
  planetscale_token:
    prefix: 'pscale_(?:tkn|oauth|pw)_'
    value: '<<key>>{32,}'
    catch: 'pscale_pw_<key:43>'
    near_miss: 'pscale_pw_<key:4>'
  supabase_key:
    prefix: 'sbp_|sb_secret_'
    value: '<<key>>{31,}'
    catch: 'sbp_<hex:40>'
    near_miss: 'sbp_<hex:4>'
  neon_key:
    prefix: 'napi_'
    value: '<<lower>>{64}'
    catch: 'napi_<lower:64>'
    near_miss: 'napi_create_function'
  clickhouse_key:
    prefix: '4b1d'
    value: '<<alnum>>{38}'
    suffix: '(?:\b|_)'
    request_only: true
    catch: '4b1d<alnum:38>'
    near_miss: '4b1d<alnum:4>'
  airtable_token:
    prefix: 'pat'
    value: '<<alnum>>{14}\.<<hex>>{64}'
    request_only: true
    catch: 'pat<alnum:14>.<hex:64>'
    near_miss: 'patternMatcherTest.java'
  prefect_key:
    prefix: 'pn[ub]_'
    value: '<<alnum>>{36}'
    catch: 'pnu_<alnum:36>'
    near_miss: 'pnu_<alnum:4>'
  apify_token:
    prefix: 'apify_api_'
    value: '<<alnum>>{36}'
    catch: 'apify_api_<alnum:36>'
    near_miss: 'apify_api_<alnum:4>'
  maxmind_key:
    value: '<<alnum>>{6}_<<alnum>>{29}_mmk'
    request_only: true
    catch: '<alnum:6>_<alnum:29>_mmk'
    near_miss: '<alnum:4>_<alnum:4>_mmk'
  mapbox_token:
    prefix: 'sk\.eyJ'
    value: '<<key>>{40,}\.<<key>>{22}'
    catch: 'sk.eyJ<key:70>.<key:22>'
    near_miss: 'sk.eyJ<key:4>.<key:4>'

  # Monitoring
  grafana_key:
    prefix: 'eyJrIjoi'
    value: '<<alnum>>{70,}=*'
    catch: 'eyJrIjoi<alnum:90>'
    near_miss: 'eyJrIjoi<alnum:4>'
  grafana_cloud_token:
    prefix: 'glc_'
    value: '<<base64>>{32,}=*'
    catch: 'glc_<base64:120>'
    near_miss: 'glc_<base64:4>'
  grafana_service_token:
    prefix: 'glsa_'
    value: '<<alnum>>{32}_<<hex>>{8}'
    checksum: crc32_hex
    catch: 'glsa_<alnum:32>_<crc32_hex>'
    near_miss: 'glsa_<alnum:4>_'
  dynatrace_token:
    prefix: 'dt0[cs]\d\d\.'
    value: '<<alnum>>{8,24}\.<<alnum>>{64}'
    catch: 'dt0c01.<upper:24>.<upper:64>'
    near_miss: 'dt0c01.<upper:4>.<upper:4>'
  new_relic_key:
    prefix: 'NR(?:AK|II|IQ|AA|RA)-'
    value: '<<key>>{27,}'
    catch: 'NRAK-<upper:27>'
    near_miss: 'NRAK-<upper:4>'
  sentry_token:
    prefix: 'sntry[sua]_'
    value: '[\w+/=]{64,}'
    catch: 'sntryu_<hex:64>'
    near_miss: 'sntryu_<hex:4>'
  posthog_key:
    prefix: 'phx_'
    value: '<<alnum>>{43,}'
    catch: 'phx_<alnum:47>'
    near_miss: 'phx_submit'
  launchdarkly_key:
    prefix: '(?:api|sdk)-'
    value: '<<uuid>>'
    request_only: true
    catch: 'sdk-<uuid>'
    near_miss: 'api-gateway'

  # Payments and shops
  stripe_key:
    prefix: '[sr]k_(?:live|test|prod)_|whsec_'
    value: '<<alnum>>{20,}'
    catch: 'sk_live_<alnum:24>'
    near_miss: 'pk_live_<alnum:24>'
  square_token:
    prefix: 'sq0(?:atp|csp)-'
    value: '<<key>>{22,}'
    catch: 'sq0atp-<key:22>'
    near_miss: 'sq0atp-<key:4>'
  square_access_token:
    prefix: 'EAAA'
    value: '<<key>>{60}'
    suffix: '(?:\b|_)'
    request_only: true
    catch: 'EAAA<alnum:60>'
    near_miss: 'EAAA<alnum:4>'
  braintree_token:
    prefix: 'access_token\$(?:production|sandbox)\$'
    value: '<<lower>>{16}\$<<hex>>{32}'
    request_only: true
    catch: 'access_token$production$<lower:16>$<hex:32>'
    near_miss: 'access_token$production$<lower:4>$<hex:4>'
  shopify_token:
    prefix: 'shp(?:at|ca|pa|ss)_'
    value: '<<alnum>>{32}'
    catch: 'shpat_<hex:32>'
    near_miss: 'shpat_<hex:4>'
  woocommerce_secret:
    prefix: 'cs_'
    value: '<<hex>>{40}'
    request_only: true
    catch: 'cs_<hex:40>'
    near_miss: 'cs_<hex:4>'
  flutterwave_key:
    prefix: 'FLWSECK(?:_TEST)?-'
    value: '<<alnum>>{12,}(?:-X)?'
    catch: 'FLWSECK_TEST-<hex:32>-X'
    near_miss: 'FLWSECK_TEST-<hex:4>-X'
  gocardless_token:
    prefix: 'live_'
    value: '<<key>>{40}'
    request_only: true
    catch: 'live_<alnum:40>'
    near_miss: 'live_<alnum:4>'
  plaid_token:
    prefix: 'access-(?:sandbox|development|production)-'
    value: '<<uuid>>'
    request_only: true
    catch: 'access-production-<uuid>'
    near_miss: 'access-production-<hex:8>'
  duffel_token:
    prefix: 'duffel_(?:test|live)_'
    value: '<<key>>{43}'
    catch: 'duffel_live_<key:43>'
    near_miss: 'duffel_live_<key:4>'
  easypost_key:
    prefix: 'EZ[AT]K'
    value: '<<alnum>>{54}'
    catch: 'EZAK<alnum:54>'
    near_miss: 'EZAK<alnum:4>'
  shippo_token:
    prefix: 'shippo_(?:live|test)_'
    value: '<<hex>>{40}'
    catch: 'shippo_live_<hex:40>'
    near_miss: 'shippo_live_<hex:4>'
  lob_key:
    prefix: '(?:live|test)_'
    value: '<<hex>>{35}'
    request_only: true
    catch: 'test_<hex:35>'
    near_miss: 'test_decode_face'

  # Messaging
  slack_token:
    prefix: '(?:xoxe\.)?xox[abcdeoprs]-|xapp-'
    value: '[A-Za-z0-9-]{20,}'
    catch: 'xoxb-<digits:12>-<digits:12>-<alnum:24>'
    near_miss: 'xoxb-<digits:4>-<digits:4>-<alnum:4>'
  slack_webhook:
    prefix: 'hooks\.slack\.com/(?:services|workflows|triggers)/'
    value: '[A-Za-z0-9+/]{40,}'
    catch: 'hooks.slack.com/triggers/T<upper:10>/<digits:13>/<hex:32>'
    near_miss: 'hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX'
  discord_webhook:
    prefix: 'discord(?:app)?\.com/api/webhooks/\d+/'
    value: '<<key>>{60,}'
    catch: 'discord.com/api/webhooks/<digits:18>/<key:68>'
    near_miss: 'discord.com/api/webhooks/<digits:4>/<key:4>'
  discord_token:
    value: '[MNO]<<key>>{22,27}\.<<key>>{6}\.<<key>>{27,}'
    request_only: true
    catch: 'M<alnum:25>.<key:6>.<key:38>'
    near_miss: 'M<alnum:4>.<key:4>.<key:4>'
  teams_webhook:
    prefix: 'webhook\.office\.com/webhookb2/[\w@-]+/IncomingWebhook/'
    value: '<<hex>>{32}/[\w/-]{36,}'
    catch: 'webhook.office.com/webhookb2/<uuid>@<uuid>/IncomingWebhook/<hex:32>/<uuid>'
    near_miss: 'webhook.office.com/webhookb2/<hex:8>@<hex:8>/IncomingWebhook/<hex:4>/<hex:8>'
  zapier_webhook:
    prefix: 'hooks\.zapier\.com/hooks/catch/'
    value: '\d{5,}/<<alnum>>{6,}'
    request_only: true
    catch: 'hooks.zapier.com/hooks/catch/<digits:8>/<lower:7>'
    near_miss: 'hooks.zapier.com/hooks/catch/<digits:4>/<lower:4>'
  telegram_token:
    prefix: '(?:bot)?\d{5,16}:A'
    value: '<<key>>{34}'
    request_only: true
    catch: '<digits:10>:AA<key:33>'
    near_miss: '<digits:4>:AA<key:4>'
  twilio_key:
    prefix: 'SK'
    value: '<<hex>>{32}'
    catch: 'SK<hex:32>'
    near_miss: 'SKU-2041'
  sendgrid_key:
    prefix: 'SG\.'
    value: '<<key>>{20,}\.<<key>>{20,}'
    catch: 'SG.<key:22>.<key:43>'
    near_miss: 'SG.<key:4>.<key:4>'
  mailgun_key:
    prefix: 'key-'
    value: '<<hex>>{32}'
    request_only: true
    catch: 'key-<hex:32>'
    near_miss: 'key-value'
  mailgun_signing_key:
    value: '<<hex>>{32}-<<hex>>{8}-<<hex>>{8}'
    request_only: true
    catch: '<hex:32>-<hex:8>-<hex:8>'
    near_miss: '<uuid>'
  mailchimp_key:
    value: '<<hex>>{32}-us\d\d?'
    request_only: true
    catch: '<hex:32>-us14'
    near_miss: '<hex:32>'
  brevo_key:
    prefix: 'x(?:key|smtp)sib-'
    value: '<<hex>>{64}-<<alnum>>{16}'
    catch: 'xkeysib-<hex:64>-<alnum:16>'
    near_miss: 'xkeysib-<hex:4>-<alnum:4>'
  resend_key:
    prefix: 're_'
    value: '<<alnum>>{8}_<<alnum>>{24}'
    request_only: true
    catch: 're_<alnum:8>_<alnum:24>'
    near_miss: 're_compiled_pattern'
  facebook_token:
    prefix: 'EAA[A-Z]'
    value: '<<alnum>>{100,}'
    request_only: true
    catch: 'EAAM<alnum:180>'
    near_miss: 'EAAM<alnum:4>'
  facebook_app_token:
    prefix: '\d{15,16}\|'
    value: '<<key>>{27,40}'
    request_only: true
    catch: '<digits:15>|<key:27>'
    near_miss: '<digits:4>|<key:4>'
  twitter_token:
    prefix: 'AAAAAAAAAAAAAAAAAAAAA'
    value: '[A-Za-z0-9%]{80,100}'
    suffix: '(?:\b|_)'
    request_only: true
    catch: 'AAAAAAAAAAAAAAAAAAAAA<alnum:90>'
    near_miss: 'AAAAAAAAAAAAAAAAAAAAA<alnum:4>'

  # Office and design
  notion_token:
    prefix: 'ntn_'
    value: '<<alnum>>{40,}'
    catch: 'ntn_<digits:11><alnum:35>'
    near_miss: 'ntn_<digits:4><alnum:4>'
  notion_secret:
    prefix: 'secret_'
    value: '<<alnum>>{43}'
    request_only: true
    catch: 'secret_<alnum:43>'
    near_miss: 'secret_key_base'
  linear_key:
    prefix: 'lin_(?:api|oauth)_'
    value: '<<alnum>>{40,}'
    catch: 'lin_api_<alnum:40>'
    near_miss: 'lin_api_<alnum:4>'
  figma_token:
    prefix: 'fig[dur]_'
    value: '<<key>>{40,}'
    catch: 'figd_<key:40>'
    near_miss: 'figd_<key:4>'
  hubspot_token:
    prefix: 'pat-(?:na|eu)\d-'
    value: '<<uuid>>'
    catch: 'pat-na1-<uuid>'
    near_miss: 'pat-na1-<hex:8>'
  salesforce_token:
    prefix: '00D<<alnum>>{12}!'
    value: '[\w.]{80,}'
    request_only: true
    catch: '00D<alnum:12>!<alnum:96>'
    near_miss: '00D<alnum:4>!<alnum:4>'
  dropbox_token:
    prefix: 'sl\.(?:u\.)?'
    value: '<<key>>{130,}'
    request_only: true
    catch: 'sl.<key:135>'
    near_miss: 'sl.<key:4>'
  adobe_secret:
    prefix: 'p8e-'
    value: '<<key>>{32}'
    catch: 'p8e-<alnum:32>'
    near_miss: 'p8e-<alnum:4>'
  frameio_token:
    prefix: 'fio-u-'
    value: '<<key>>{64}'
    catch: 'fio-u-<key:64>'
    near_miss: 'fio-u-<key:4>'
  typeform_token:
    prefix: 'tfp_'
    value: '\w{40,}'
    catch: 'tfp_<alnum:44>_<alnum:14>'
    near_miss: 'tfp_<alnum:4>_<alnum:4>'
  contentful_token:
    prefix: 'CFPAT-'
    value: '<<key>>{43}'
    catch: 'CFPAT-<key:43>'
    near_miss: 'CFPAT-<key:4>'
  intra42_secret:
    prefix: 's-s4t2(?:ud|af)-'
    value: '<<hex>>{64}'
    catch: 's-s4t2ud-<hex:64>'
    near_miss: 's-s4t2ud-<hex:4>'
