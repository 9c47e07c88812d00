"""A model-written list of health words, most of them too new or too rare for general word lists."""

_DRUGS = """
abilify acetaminophen actemra acyclovir adalimumab adderall aduhelm advair advil aimovig albuterol aleve allegra
allopurinol alprazolam amantadine ambien amiodarone amitriptyline amlodipine amoxicillin amphetamine anastrozole
apixaban aricept aripiprazole aspirin astrazeneca atenolol ativan atomoxetine atorvastatin augmentin avastin avelox
azathioprine azilect azithromycin baclofen bactrim benadryl benzo benzodiazepine benzos biontech bisoprolol boniva
botox budesonide buprenorphine bupropion buspar buspirone bystolic carbamazepine carbidopa carboplatin carvedilol
cbd celebrex celecoxib celexa cephalexin cetirizine chantix cialis cipro ciprofloxacin cisplatin citalopram claritin
clindamycin clomid clonazepam clonidine clopidogrel clozapine codeine concerta cortisone cosentyx coumadin covaxin
covishield crestor cyclobenzaprine cymbalta dayquil denosumab depakote dexamethasone dexedrine diazepam diclofenac
digoxin dilaudid diphenhydramine donepezil doxorubicin doxycycline duloxetine dupixent effexor eliquis enbrel
entresto epinephrine epipen escitalopram esomeprazole estradiol etanercept excedrin famotidine farxiga fentanyl
finasteride flexeril flonase fluconazole fluoxetine fluticasone fosamax furosemide gabapentin galantamine geodon
glipizide guanfacine haldol haloperidol heparin herceptin humalog humira hydrochlorothiazide hydrocodone
hydrocortisone hydroxychloroquine hydroxyzine ibrance ibuprofen imitrex imodium infliximab insulin invokana
isotretinoin accutane ivermectin januvia jardiance keppra ketamine keytruda klonopin lamictal lamotrigine lantus lasix
latuda lecanemab leqembi letrozole levaquin levetiracetam levodopa levofloxacin levothyroxine lexapro lidocaine
lipitor liraglutide lisdexamfetamine lisinopril lithium loperamide loratadine lorazepam losartan lunesta lurasidone
lyrica melatonin meloxicam memantine metformin methadone methotrexate methylphenidate methylprednisolone metoprolol
metronidazole midol miralax mirapex mirena mirtazapine modafinil moderna molnupiravir montelukast morphine motrin
mounjaro mucinex naloxone naltrexone namenda naproxen narcan neurontin nexium nexplanon nicotine norco novavax
novolog nsaid nsaids nurofen nurtec nyquil ocrevus olanzapine omeprazole ondansetron opdivo oseltamivir otezla
oxycodone oxycontin ozempic paclitaxel panadol pantoprazole paracetamol paroxetine paxil paxlovid pembrolizumab
penicillin pepcid percocet pfizer phentermine plaquenil plavix pradaxa pramipexole prednisolone prednisone
pregabalin prilosec pristiq progesterone prolia promethazine propranolol prozac quetiapine ramipril ranitidine
remdesivir remeron remicade rinvoq risperdal risperidone ritalin rituximab rivaroxaban rivastigmine robitussin
ropinirole rosuvastatin rybelsus rytary salbutamol saphris semaglutide seroquel sertraline sildenafil simvastatin
sinemet singulair skyrizi snri spironolactone ssri ssris statin statins stelara strattera suboxone sudafed
sumatriptan symbicort synthroid tamiflu tamoxifen tamsulosin taxol tecfidera tegretol temazepam theraflu
tirzepatide tizanidine topamax topiramate toradol tramadol trazodone trintellix trulicity truvada tums tylenol tysabri
valacyclovir valium valproate valtrex varenicline venlafaxine ventolin viagra vicodin victoza vimpat voltaren vraylar
vyvanse warfarin wegovy wellbutrin xanax xarelto xeljanz zantac zepbound zofran zoloft zolpidem zopiclone zyprexa
zyrtec
"""

_SYMPTOMS = """
ache aches achy ageusia akathisia anaphylaxis anhedonia anosmia aphasia apnea arrhythmia ataxia bloated bloating
blurry bradykinesia breathless breathlessness bruising chills congested congestion constipated constipation
convulsions cough coughing cramping cramps dehydrated delirium diarrhea diarrhoea disoriented dizziness dizzy
drowsiness drowsy dyskinesia dysphagia dyspnea dystonia eczema edema exhausted exhaustion fainting fatigue fatigued
fever feverish flare flareup flushing foggy forgetful groggy hallucinating hallucinations hangover headache headaches
heartburn hives hoarse hyperglycemia hypo hypoglycemia hypoxia incontinence indigestion inflammation insomnia
irritable itching itchy jaundice jitters jittery lethargic lethargy lightheaded malaise migraine migraines myalgia
nausea nauseated nauseous neuropathy nightmares nosebleed numbness overdose palpitations paranoia parosmia phlegm
puking rash reflux relapse restless rigidity runny seizure seizures shakes shivering sleepless sleepy sneezing
sniffles sore soreness spasms stiffness suicidal sweating sweats swelling swollen tachycardia tingling tinnitus
tremor tremors twitching vertigo vomit vomiting wheezing withdrawal withdrawals woozy zaps
"""

_CONDITIONS = """
addiction adhd allergies allergy als alz alzheimer alzheimers anaemia anemia aneurysm angina anorexia anxiety
arthritis asthma autism autoimmune bipolar bpd bronchitis bulimia cancer carcinoma celiac cfs cholesterol cirrhosis
colitis concussion copd corona coronavirus covid crohn crohns dementia depression diabetes diabetic dysautonomia ebola
embolism emphysema endometriosis epilepsy fibro fibromyalgia fibrosis flu gastritis gerd glaucoma glioblastoma gout
hashimotos hepatitis herpes hiv hodgkins hpv huntingtons hypertension hyperthyroidism hypothyroidism ibd ibs influenza
ketoacidosis leukaemia leukemia lewy lupus lyme lymphedema lymphoma malaria measles melanoma meningitis menopause
mesothelioma metastasis metastatic miscarriage monkeypox mpox myeloma myocarditis narcolepsy ncov neuroblastoma
norovirus obesity ocd omicron osteoarthritis osteoporosis pancreatic pancreatitis parkinson parkinsonism parkinsons
pcos pneumonia prediabetes preeclampsia psoriasis psychosis ptsd rheumatoid rsv sarcoma sars schizophrenia sciatica
sclerosis sepsis shingles sinusitis strep stroke tonsillitis tuberculosis tumor tumour ulcer ulcerative uti zika
"""

_CARE = """
antibiotic antibiotics antibodies antidepressant antidepressants antigen antihistamine antipsychotic antiviral
asymptomatic biologic biopsy booster caregiver caregivers caregiving carer carers cgm chemo chemotherapy colonoscopy
copay cpap dexcom diagnosed diagnosis dialysis distancing dopamine dosage dose doses endocrinologist glucose hospice
hospitalised hospitalized icu immunocompromised immunotherapy infusion inhaler insulins intubated isolating jab
lockdown lockdowns lumpectomy mammogram mastectomy mcg medicated medication medications meds misdiagnosed mri mrna
nebulizer neurologist nhs oncologist oncology opioid opioids oximeter painkiller painkillers palliative pandemic pcr
pharma pharmacist ppe prescribed prescription psychiatrist quarantine quarantined quarantining radiotherapy refill
remission spoonie spoonies steroid steroids swab symptomatic symptoms taper tapering telehealth telemedicine
titration undiagnosed unmedicated unvaccinated vaccinated vaccination vaccine vaccines vax vaxxed ventilator
comorbid comorbidities comorbidity microbiome
"""


def health_words() -> list[str]:
    """Return drug names, symptoms, conditions and words of care: lower case, letters only, sorted."""
    return sorted({word for group in (_DRUGS, _SYMPTOMS, _CONDITIONS, _CARE) for word in group.split()})
