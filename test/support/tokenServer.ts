import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export type TokenAnswer = [status: number, body: object];

/** One registered app with one mailbox. Each refresh token works once, as under strict rotation. */
class OAuth2App {
	readonly clientId = randomUUID();
	readonly clientSecret = `client-secret-${randomUUID()}`;
	/** The form of each request for a token, granted or not. */
	readonly requests: Array<Record<string, string>> = [];
	/** Everything that must never show in a log or an execution. */
	readonly secrets = [this.clientSecret];
	lifetimeSeconds = 3600;
	/** While set, every request for a token gets this answer. */
	fault?: TokenAnswer;
	private readonly expiries = new Map<string, number>();
	private readonly challenges = new Map<string, string | null>();
	private refreshToken?: string;

	constructor(readonly address: string) {}

	get grants() {
		return this.requests.map((form) => form.grant_type);
	}

	accepts(token: string) {
		return (this.expiries.get(token) ?? 0) > Date.now();
	}

	get hasValidToken() {
		return [...this.expiries.keys()].some((token) => this.accepts(token));
	}

	/** Ends the access tokens before their time, which the client cannot know. */
	expireTokens() {
		this.expiries.clear();
	}

	/** As when the user withdraws consent. */
	revoke() {
		this.expireTokens();
		this.refreshToken = undefined;
	}

	authorize(challenge: string | null) {
		const code = randomUUID();
		this.challenges.set(code, challenge);
		return code;
	}

	answer(form: Record<string, string>): TokenAnswer {
		this.requests.push(form);
		if (this.fault) return this.fault;
		if (form.client_secret !== this.clientSecret) return [401, { error: 'invalid_client' }];
		if (!this.isGranted(form)) return [400, { error: 'invalid_grant' }];
		const accessToken = this.newSecret('access');
		this.expiries.set(accessToken, Date.now() + this.lifetimeSeconds * 1000);
		if (form.grant_type !== 'client_credentials') this.refreshToken = this.newSecret('refresh');
		const tokens = { access_token: accessToken, refresh_token: this.refreshToken };
		return [200, { ...tokens, token_type: 'Bearer', expires_in: this.lifetimeSeconds }];
	}

	private isGranted({ grant_type, code, code_verifier, refresh_token }: Record<string, string>) {
		if (grant_type === 'client_credentials') return true;
		if (grant_type === 'refresh_token') return refresh_token === this.refreshToken;
		const proof = code_verifier && createHash('sha256').update(code_verifier).digest('base64url');
		return this.challenges.get(code) === (proof ?? null) && this.challenges.delete(code);
	}

	private newSecret(kind: string) {
		// As long as Microsoft's, which do not fit on one POP3 command line.
		const secret = `${kind}-${randomUUID()}-${'x'.repeat(1500)}`;
		this.secrets.push(secret);
		return secret;
	}
}

/** An OAuth2 server on loopback: /authorize, /token, and /tokeninfo for mail servers to ask. */
export async function startTokenServer() {
	const apps = new Map<string | null, OAuth2App>();
	const ownerOf = (token: string) => [...apps.values()].find((app) => app.accepts(token))?.address;

	async function tokenRequest(request: IncomingMessage): Promise<TokenAnswer> {
		const form = Object.fromEntries(new URLSearchParams(await text(request)));
		const basic = request.headers.authorization?.replace('Basic ', '');
		if (basic) [form.client_id, form.client_secret] = atob(basic).split(':');
		return apps.get(form.client_id)?.answer(form) ?? [401, { error: 'invalid_client' }];
	}

	const server = createServer(async (request, response) => {
		const { pathname, searchParams: query } = new URL(request.url!, 'http://localhost');
		if (pathname === '/authorize') {
			const code = apps.get(query.get('client_id'))!.authorize(query.get('code_challenge'));
			const answer = new URLSearchParams({ code, state: query.get('state')! });
			return response.writeHead(302, { location: `${query.get('redirect_uri')}?${answer}` }).end();
		}
		const email = ownerOf(query.get('access_token') ?? '');
		const tokenInfo: TokenAnswer = email ? [200, { email }] : [401, { error: 'invalid_token' }];
		const [status, body] = pathname === '/token' ? await tokenRequest(request) : tokenInfo;
		response.writeHead(status, { 'content-type': 'application/json', connection: 'close' });
		return response.end(JSON.stringify(body));
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

	return {
		url,
		ownerOf,
		secrets: () => [...apps.values()].flatMap((app) => app.secrets),
		register(address: string) {
			const app = new OAuth2App(address);
			apps.set(app.clientId, app);
			return app;
		},
		/** The OAuth2 part of a `mailroomOAuth2Api` credential. */
		credential: ({ clientId, clientSecret, address }: OAuth2App) => ({
			provider: 'custom',
			authUrl: `${url}/authorize`,
			accessTokenUrl: `${url}/token`,
			scope: 'mail offline_access',
			clientId,
			clientSecret,
			user: address,
		}),
		async stop() {
			server.closeAllConnections();
			await new Promise((resolve) => server.close(resolve));
		},
	};
}
