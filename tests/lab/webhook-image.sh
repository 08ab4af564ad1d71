# shellcheck shell=bash disable=SC2154
# For `lab image`: adds /serve, an admission webhook that allows everything. $pki holds the lab's CA.

socat=$(command -v socat)
cp "$socat" bin/socat
ldd "$socat" | grep -o '/[^ ]*' | xargs cp --parents --dereference -t .
for applet in head sed tr; do ln -s busybox "bin/$applet"; done

openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -subj /CN=webhook |
  openssl x509 -req -CA "$pki/ca.crt" -CAkey "$pki/ca.key" -days 30 -out tls.crt \
    -extfile <(echo subjectAltName=DNS:policy-webhook.policy.svc)

echo "socat OPENSSL-LISTEN:8443,fork,reuseaddr,verify=0,cert=/tls.crt,key=/tls.key 'EXEC:sh /review'" >serve
cat >review <<'END'
while read -r header value && [ -n "$value" ]; do
  [ "$header" = Content-Length: ] && length=$(echo "$value" | tr -d '\r')
done
uid=$(head -c "$length" | sed 's/.*"request":{"uid":"\([^"]*\)".*/\1/')
body='{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"allowed":true,"uid":"'$uid'"}}'
echo "allowed $uid" >&2
printf 'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %s\r\nConnection: close\r\n\r\n%s' ${#body} "$body"
END
chmod a+r tls.key tls.crt serve review
